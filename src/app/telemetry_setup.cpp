#include "app/telemetry_setup.hpp"

#include <algorithm>
#include <map>

#include "app/prometheus_site.hpp"
#include "base/error.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

constexpr std::int64_t max_epoch_s = std::int64_t{1} << 40;

bool looks_at_use(const RunSpec& spec) {
    const auto does = [&](const AlertSection& alert) {
        return alert.kind().watches_gpus || alert.kind().cancels || alert.needs_measures(spec.context);
    };
    return spec.task != Task::alerts || spec.dumps_jobs || spec.selection.filter.tests_measures() ||
           std::ranges::any_of(spec.alerts, does);
}

std::map<std::string, Zone> log_zones(const Section& site) {
    std::map<std::string, Zone> zones;
    for (const auto& [pattern, name] : site.map("telemetry-zones")) {
        try {
            zones.emplace(pattern, Zone::named(name));
        } catch (const Error&) {
            fail_usage("{} must name zones of tzdata, such as Europe/Berlin or UTC, not {}",
                       site.place("telemetry-zones"), excerpt(name));
        }
    }
    return zones;
}

}  // namespace

TelemetrySettings telemetry_settings(const CommandLine& line, const Section& site, const Zone& zone, std::int64_t now) {
    const auto share_ppm = [&](std::string_view key) {
        if (*site.number(key) > 100) fail_usage("{} must be at most 100", site.place(key));
        return round_even(*site.number(key) * percent_ppm);
    };
    TelemetrySettings settings{zone,
                               site.list("telemetry-fields"),
                               site.map("telemetry-nodes"),
                               round_even(*site.number("telemetry-max-gap-seconds")),
                               share_ppm("telemetry-min-coverage-pct"),
                               site.map("telemetry-metrics")};
    settings.zones_by_pattern = log_zones(site);
    settings.working_power_ppm = share_ppm("telemetry-working-power-pct");
    settings.working_power_mw = round_even(std::min(1e6, *site.number("telemetry-working-power-watts")) * 1000);
    settings.now_s = now;
    settings.is_now_given = !line.now.empty();
    settings.fails_on_bad_logs = line.fail_on_bad_records;
    return settings;
}

void set_telemetry_needs(const CommandLine& line, RunSpec& spec) {
    TelemetrySettings& settings = spec.telemetry_settings;
    const auto& window = spec.selection.window;
    if (window) settings.jobs_known = {window->start * 1000, window->end * 1000};
    // Each week of a replay has its own window, so no work is sure to lack a job.
    if (line.task == Task::replay) settings.jobs_known = {};
    const auto has_where = [](const AlertSection& each) { return each.section.has("where"); };
    const bool may_test_any_column =
        spec.selection.filter.tests_measures() || std::ranges::any_of(spec.alerts, has_where);
    settings.sums_power = line.task != Task::alerts || may_test_any_column;
    settings.makes_profiles = spec.gathers_rows() || line.task == Task::explain || line.task == Task::ingest ||
                              line.email || may_test_any_column ||
                              std::ranges::any_of(spec.alerts, &AlertSection::is_for_page);
    for (const AlertSection& alert : spec.alerts) {
        const AlertKind* kind = &alert.kind();
        if (kind->watches_gpus) settings.states_until_s = window ? window->end : max_epoch_s;
        settings.sums_power = settings.sums_power || kind->needs_energy;
        settings.makes_profiles = settings.makes_profiles || kind->needs_profiles;
    }
}

void find_telemetry_server(const CommandLine& line, Setup& setup, Log& log) {
    TelemetrySource& source = setup.request.telemetry;
    const std::string url = take_url(source.paths);
    if (!url.empty() && source.paths.empty() && !line.node.empty())
        fail_usage("--node names the node of a log, and a server's series name their own; leave it out");
    const bool is_configured = line.telemetry.empty() && setup.site.flag("prometheus-telemetry") && !line.check;
    if (url.empty() && !(is_configured && looks_at_use(setup.request.spec))) return;
    try {
        source.server = telemetry_server(setup.site, url);
    } catch (const Error& error) {
        // The token may be closed to a researcher.
        if (!reviews(line.task) && !(line.is_question() && url.empty())) throw;
        log.warning(fmt::format("there are no figures from Prometheus: {}", error.what()));
    }
}

}  // namespace sluice
