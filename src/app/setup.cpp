#include "app/setup.hpp"

#include <filesystem>

#include "app/jobstats_site.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/time_reader.hpp"
#include "config/config_file.hpp"
#include "config/recognize.hpp"
#include "config/site_options.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t max_epoch_s = std::int64_t{1} << 40;

void add_sections(ConfigFile& config, const AlertKind& kind, bool is_named, Setup& setup, Log& log) {
    if (kind.is_overview()) return setup.request.spec.alerts.push_back({kind.flag, kind.default_section()});
    const std::vector<Section> sections = config.sections(kind.stems, kind.all_options());
    if (sections.empty() && is_named && kind.is_site_wide) {
        setup.request.spec.alerts.push_back({kind.flag, kind.default_section()});
    } else if (sections.empty() && is_named) {
        log.warning(fmt::format("{} has no section such as {}-1, so --{} does nothing", setup.site.file(),
                                kind.stems.front(), kind.flag));
    }
    for (const Section& section : sections) {
        log.detail(fmt::format("{} is {}", section.place(), section.flag("enabled") ? "in use" : "not enabled"));
        if (!section.flag("enabled")) continue;
        require_keys(setup.request.spec.alerts.emplace_back(AlertSection{kind.flag, section}));
    }
}

void read_config(const CommandLine& line, Setup& setup, Log& log) {
    const std::string path = find_config(line, log);
    if (path.empty()) {
        setup.site = {"", 0, "", site_options};
        for (const AlertKind* kind : line.alerts)
            setup.request.spec.alerts.push_back({kind->flag, kind->default_section()});
        return;
    }
    ConfigFile config{path};
    // A warning about a misspelt key often explains the error that follows.
    const auto log_warnings = [&] {
        for (const std::string& warning : config.warnings()) log.warning(warning);
    };
    try {
        setup.site = config.top_level(site_options, section_stems());
        if (setup.site.flag("verbose") && !line.quiet) log.set_level(Log::Level::verbose);
        for (const AlertKind* kind : line.alerts) add_sections(config, *kind, !line.takes_all_alerts, setup, log);
    } catch (const Error&) {
        log_warnings();
        throw;
    }
    log_warnings();
}

std::optional<Window> choose_window(const CommandLine& line, const Zone& zone, std::int64_t now, std::int64_t days,
                                    bool is_live) {
    const Maybe start = time_option("--starttime", line.start, zone);
    const Maybe end = time_option("--endtime", line.end, zone);
    if (!start && !end && !line.days && line.now.empty() && !line.email && !is_live) return std::nullopt;
    if (start && end && *start >= *end) fail_usage("--starttime must be before --endtime");
    if (line.task == Task::replay) return Window{start.value_or(0), end.value_or(line.now.empty() ? 0 : now)};
    if (line.task == Task::ingest) {
        if (!start && !end && !line.days) return std::nullopt;
        return Window{start.value_or(line.days ? zone.add_days(end.value_or(now), -days) : 0), end.value_or(now)};
    }
    if (start) return Window{*start, end.value_or(zone.add_days(*start, days))};
    return Window{zone.add_days(end.value_or(now), -days), end.value_or(now)};
}

Selection choose_jobs(const CommandLine& line, const Setup& setup, const Zone& zone) {
    Selection selection;
    selection.window = choose_window(line, zone, setup.now, setup.request.spec.context.days,
                                     line.inputs.empty() && !setup.request.lacks_accounting);
    selection.clusters = comma_list(line.clusters);
    if (is_listed(selection.clusters, "all")) selection.clusters.clear();
    selection.partitions = comma_list(line.partitions);
    selection.partition_renamings = setup.site.map("partition-renamings");
    return selection;
}

void find_live_sources(Setup& setup, Log& log) {
    Request& request = setup.request;
    request.sacct_timeout_s = round_even(std::min(1e6, *setup.site.number("sacct-timeout-seconds")));
    request.database = find_summary_database(setup.site, log);
    if (request.cancels() || request.wants_running_summaries()) request.prometheus = find_prometheus(setup.site);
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

TelemetrySettings telemetry_settings(const Section& site, const Zone& zone) {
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
    return settings;
}

void set_trend_options(const CommandLine& line, std::vector<AlertSection>& orders) {
    for (AlertSection& order : orders) {
        if (order.flag != "usage-trend") continue;
        if (!line.trend_period.empty()) order.section.set("period", {{line.trend_period}});
        if (!line.trend_by.empty()) order.section.set("by", {comma_list(line.trend_by)});
    }
}

Maybe threads_in(const Section& section, std::string_view key) {
    const auto threads = section.number(key);
    if (threads && (*threads < 1 || *threads > 64)) fail_usage("{} must be from 1 to 64", section.place(key));
    return threads ? Maybe{round_even(*threads)} : std::nullopt;
}

// A section's threads_per_core is a fact about its partitions, and so holds for every alert of the run.
ThreadsPerCore configured_threads(const Section& site, const std::vector<AlertSection>& orders) {
    ThreadsPerCore all;
    all.of_site = threads_in(site, "threads-per-core");
    for (const AlertSection& order : orders) {
        const Maybe threads = threads_in(order.section, "threads_per_core");
        if (!threads) continue;
        std::vector<std::string> partitions = order.section.list("partitions");
        if (is_listed(partitions, "*")) partitions.clear();
        all.of_sections.push_back({order.section.text("cluster"), partitions, *threads});
    }
    return all;
}

Zone dump_zone(const std::string& name) {
    try {
        return Zone::named(name);
    } catch (const Error&) {
        fail_usage("--timezone must name a zone of tzdata, such as Europe/Berlin or UTC, not {}", excerpt(name));
    }
}

// A site with Kubernetes alone has no sacct, and these alerts can do without.
bool watches_only_gpus(const CommandLine& line) {
    const auto watches = [](const AlertKind* kind) { return kind->watches_gpus; };
    return !line.alerts.empty() && std::all_of(line.alerts.begin(), line.alerts.end(), watches);
}

void ask_of_telemetry(const CommandLine& line, RunSpec& spec) {
    TelemetrySettings& settings = spec.telemetry_settings;
    const auto& window = spec.selection.window;
    if (window) settings.jobs_known = {window->start * 1000, window->end * 1000};
    // Each week of a replay has its own window, so no work is sure to lack a job.
    if (line.task == Task::replay) settings.jobs_known = {};
    settings.sums_power = line.task != Task::alerts;
    for (const AlertKind* kind : line.alerts) {
        if (kind->watches_gpus) settings.states_until_s = window ? window->end : max_epoch_s;
        settings.sums_power = settings.sums_power || kind->needs_energy;
    }
}

Setup completed(Setup setup, const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log) {
    setup.now = time_option("--now", line.now, zone).value_or(clock);
    Request& request = setup.request;
    request.timeout_s = line.timeout_s.value_or(request.timeout_s);
    request.spec.task = line.task;
    request.spec.telemetry_settings = telemetry_settings(setup.site, zone);
    request.spec.telemetry_settings.now_s = setup.now;
    request.spec.telemetry_settings.is_now_given = !line.now.empty();
    request.spec.telemetry_settings.fails_on_bad_logs = line.fail_on_bad_records;
    request.spec.context = {setup.now, line.days.value_or(7), setup.site.flag("trust-multi-gpu-peaks"),
                            request.spec.telemetry_settings.max_gap_s, zone};
    request.spec.context.strict_start = line.strict_start;
    request.spec.context.is_study = line.task == Task::explain || line.task == Task::replay;
    request.spec.context.needs_letters = line.email || request.spec.context.is_study;
    request.spec.context.threads = configured_threads(setup.site, request.spec.alerts);
    request.spec.explained_ids = line.job_ids;
    std::sort(request.spec.explained_ids.begin(), request.spec.explained_ids.end());
    set_trend_options(line, request.spec.alerts);
    if (line.task == Task::alerts && line.format == Format::html && !line.check) {
        request.spec.alerts.push_back(AlertSection::for_page("day", "cluster"));
        request.spec.alerts.push_back(AlertSection::for_page("all", "user"));
    }
    for (const AlertSection& order : request.spec.alerts) order.make(request.spec.context);
    request.telemetry = {line.telemetry, line.node};
    if (line.task == Task::telemetry) {
        request.telemetry.fields = comma_list(line.fields);
        return setup;
    }
    request.lacks_accounting = line.inputs.empty() && watches_only_gpus(line) && !is_on_path("sacct");
    request.spec.selection = choose_jobs(line, setup, zone);
    ask_of_telemetry(line, request.spec);
    request.spec.context.window = request.spec.selection.window;
    request.inputs = line.inputs;
    if (!line.timezone.empty()) request.spec.given_dump_zone = dump_zone(line.timezone);
    request.spec.dumps_jobs = line.dump_files;
    if (!line.check) find_live_sources(setup, log);
    // A tab is hard to type, and cannot be written in an appfile.
    request.layout_hint = {resolve_fields(line.fields), line.delimiter == "\\t" ? "\t" : line.delimiter};
    if (line.delimiter.find_first_of("\r\n") != std::string::npos) fail_usage("--delimiter cannot hold a line break");
    return setup;
}

}  // namespace

Maybe time_option(std::string_view name, const std::string& text, const Zone& zone) {
    if (text.empty()) return std::nullopt;
    const Maybe time = TimeReader{zone}.seconds(text);
    if (!time) fail_usage("{} must be a time such as 2026-03-10T12:00:00 or 2026-03-10, not {}", name, excerpt(text));
    return time;
}

// JDS's own order, and then, for an installed program, the installation's folder and the machine's.
std::string find_config(const CommandLine& line, Log& log) {
    if (!line.config_file.empty()) return line.config_file;
    std::error_code ignored;
    const fs::path beside = fs::read_symlink("/proc/self/exe", ignored).parent_path();
    if (fs::exists(beside / "config.yaml", ignored)) return beside / "config.yaml";
    if (fs::exists("config.yaml", ignored)) {
        if (is_sluice_config("config.yaml", section_stems())) return "config.yaml";
        log.detail(
            "config.yaml in the working directory is passed over, since it has no key that marks it as sluice's");
    }
    if (beside.filename() != "bin") return "";
    for (const fs::path& root : {beside.parent_path(), fs::path{"/"}}) {
        // A file that this user may not reach is an error when it is read, and not a reason to use the defaults.
        const fs::path file = root / "etc/sluice/config.yaml";
        if (fs::symlink_status(file, ignored).type() != fs::file_type::not_found) return file;
    }
    return "";
}

std::vector<std::string> section_stems() {
    std::vector<std::string> stems;
    for (const AlertKind& kind : alert_kinds()) {
        if (!kind.is_overview()) stems.insert(stems.end(), kind.stems.begin(), kind.stems.end());
    }
    return stems;
}

void require_keys(const AlertSection& order) {
    std::vector<std::string_view> required{"cluster", "partitions"};
    if (order.kind().watches_gpus || order.kind().is_site_wide) required.clear();
    for (const Option& option : order.kind().options) {
        if (option.is_required) required.push_back(option.key);
    }
    for (const std::string_view key : required) {
        if (order.section.text(key).empty()) fail_usage("{} needs the key {}", order.section.place(), key);
    }
}

Setup setup_with(Section site, const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log) {
    return completed({std::move(site), 0, {}}, line, zone, clock, log);
}

Setup make_setup(const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log) {
    Setup setup;
    read_config(line, setup, log);
    return completed(std::move(setup), line, zone, clock, log);
}

}  // namespace sluice
