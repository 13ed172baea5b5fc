#include "app/setup.hpp"

#include <filesystem>

#include <unistd.h>
#include <iterator>
#include "actions/mail/letter_settings.hpp"
#include "alerts/section_clusters.hpp"
#include "app/jobstats_site.hpp"
#include "app/overview.hpp"
#include "app/page.hpp"
#include "app/prometheus_site.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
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
        const AlertSection order{kind.flag, section};
        require_keys(order);
        std::ranges::move(split_by_named_clusters(order), std::back_inserter(setup.request.spec.alerts));
    }
}

std::vector<Section> price_sections(ConfigFile& config) {
    const AlertKind& kind = kind_of("waste-summary");
    std::vector<Section> sections;
    for (const Section& section : config.sections(kind.stems, kind.all_options())) {
        if (!section.flag("enabled")) continue;
        for (const AlertSection& each : split_by_named_clusters({kind.flag, section})) sections.push_back(each.section);
    }
    return sections;
}

void read_config(const CommandLine& line, Setup& setup, Log& log) {
    std::string path = find_config(line, log);
    if (line.is_question() && line.config_file.empty() && !path.empty() && ::access(path.c_str(), R_OK) != 0) {
        log.detail(fmt::format("{} is passed over, since you cannot read it", path));
        path.clear();
    }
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
        if (!line.alerts.empty()) config.check_defaults(all_section_options());
        for (const AlertKind* kind : line.alerts) add_sections(config, *kind, !line.takes_all_alerts, setup, log);
        if (line.task == Task::alerts && line.takes_all_alerts && setup.request.spec.alerts.empty())
            log.warning(fmt::format("{} has no section in use, so --all does nothing", path));
        if (line.task == Task::top) setup.request.spec.context.rates.prices = price_sections(config);
    } catch (const Error&) {
        log_warnings();
        throw;
    }
    log_warnings();
}

void find_live_sources(Setup& setup, Log& log) {
    Request& request = setup.request;
    request.sacct_timeout_s = round_even(std::min(1e6, *setup.site.number("sacct-timeout-seconds")));
    request.database = find_summary_database(setup.site, log);
    if (request.cancels() || request.wants_running_summaries()) request.prometheus = find_prometheus(setup.site);
}

bool looks_at_use(const RunSpec& spec) {
    const auto does = [&](const AlertSection& order) {
        return order.kind().watches_gpus || order.kind().cancels || order.needs_measures(spec.context);
    };
    return spec.task != Task::alerts || spec.dumps_jobs || spec.selection.filter.tests_measures() ||
           std::ranges::any_of(spec.alerts, does);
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

Rates rates_of(const Section& site, std::vector<Section> prices) {
    const auto pue = site.number("pue");
    if (pue && (*pue < 1 || *pue > 10)) fail_usage("{} must be from 1 to 10, such as 1.3", site.place("pue"));
    return {std::move(prices), site.text("currency"), pue, site.number("co2-grams-per-kwh")};
}

AlertSection command_section(std::string flag, const CommandLine& line) {
    Section section = kind_of(flag).default_section();
    for (const auto& [key, text] : {std::pair{"by", line.by}, {"sort", line.sort}, {"columns", line.columns}}) {
        if (!comma_list(text).empty()) section.set(key, {comma_list(text)});
    }
    if (line.reverse) section.set("reverse", {{"true"}});
    if (line.rows) section.set("rows", {{fmt::to_string(*line.rows)}});
    if (line.format == Format::text) section.set("is_for_people", {{"true"}});
    return {std::move(flag), std::move(section)};
}

void ask_question(const CommandLine& line, Setup& setup) {
    RunSpec& spec = setup.request.spec;
    if (line.task == Task::overview) spec.alerts = overview_sections();
    if (line.task == Task::capacity) spec.alerts = {command_section("capacity", line)};
    if (line.task == Task::top) {
        spec.alerts = {command_section("top", line)};
        spec.needs_energy = spec.alerts.front().make(spec.context)->query().columns()[col::node_joules.index];
    }
    if (line.task != Task::jobs) return;
    for (const std::string& name : comma_list(line.columns)) {
        const Col column = listed_column_named(name, "--columns");
        if (std::ranges::count(setup.job_columns, column.index, &Col::index) == 0) setup.job_columns.push_back(column);
    }
    for (const std::string& name : comma_list(line.sort))
        spec.sorting.columns.push_back(listed_column_named(name, "--sort").index);
    spec.sorting.is_reversed = line.reverse;
    spec.sorting.most = static_cast<std::uint64_t>(line.rows.value_or(0));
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
    const auto tests_columns = [](const AlertSection& each) { return each.section.has("where"); };
    settings.sums_power = line.task != Task::alerts || spec.selection.filter.tests_measures() ||
                          std::ranges::any_of(spec.alerts, tests_columns);
    settings.makes_profiles = spec.gathers_rows() || line.task == Task::explain || line.task == Task::ingest ||
                              line.email || spec.selection.filter.tests_measures() ||
                              std::ranges::any_of(spec.alerts, tests_columns) ||
                              std::ranges::any_of(spec.alerts, &AlertSection::is_for_page);
    for (const AlertSection& order : spec.alerts) {
        const AlertKind* kind = &order.kind();
        if (kind->watches_gpus) settings.states_until_s = window ? window->end : max_epoch_s;
        settings.sums_power = settings.sums_power || kind->needs_energy;
        settings.makes_profiles = settings.makes_profiles || kind->needs_profiles;
    }
}

// Jobs that a filter leaves out still held their nodes, so the run reads them and the query tells them apart.
void keep_filters_for_capacity(RunSpec& spec) {
    spec.context.capacity.asked = spec.selection;
    spec.selection.partitions.clear();
    spec.selection.filter = {};
}

Setup completed(Setup setup, const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log) {
    setup.now = time_option("--now", line.now, zone, clock).value_or(clock);
    Request& request = setup.request;
    request.timeout_s = line.timeout_s.value_or(request.timeout_s);
    request.spec.task = line.task;
    request.spec.telemetry_settings = telemetry_settings(setup.site, zone);
    request.spec.telemetry_settings.now_s = setup.now;
    request.spec.telemetry_settings.is_now_given = !line.now.empty();
    request.spec.telemetry_settings.fails_on_bad_logs = line.fail_on_bad_records;
    Rates rates = rates_of(setup.site, std::move(request.spec.context.rates.prices));
    request.spec.context = {setup.now, line.days.value_or(7), setup.site.flag("trust-multi-gpu-peaks"),
                            request.spec.telemetry_settings.max_gap_s, zone};
    request.spec.context.rates = std::move(rates);
    request.spec.context.strict_start = line.strict_start;
    request.spec.context.is_study = line.task == Task::explain || line.task == Task::replay;
    request.spec.context.needs_letters = line.email || request.spec.context.is_study;
    request.spec.context.joins_letters = setup.site.flag("one-letter-per-user");
    request.spec.context.longest_wait = longest_repeat_wait(setup.site);
    request.spec.context.threads = configured_threads(setup.site, request.spec.alerts);
    request.spec.explained_ids = line.job_ids;
    std::sort(request.spec.explained_ids.begin(), request.spec.explained_ids.end());
    set_trend_options(line, request.spec.alerts);
    ask_question(line, setup);
    for (const AlertSection& order : request.spec.alerts) order.make(request.spec.context);
    request.telemetry = {line.telemetry, line.node};
    if (line.task == Task::telemetry) {
        request.telemetry.fields = comma_list(line.fields);
        request.spec.selection.filter = choose_jobs(line, request.spec.context, false).filter;
        find_telemetry_server(line, setup, log);
        return setup;
    }
    request.lacks_accounting = line.inputs.empty() && watches_only_gpus(line) && !is_on_path("sacct");
    request.spec.selection = choose_jobs(line, request.spec.context, line.inputs.empty() && !request.lacks_accounting);
    request.spec.selection.partition_renamings = setup.site.map("partition-renamings");
    const bool has_page = line.task == Task::alerts || line.task == Task::overview || line.task == Task::me;
    if (has_page && line.format == Format::html && !line.check) add_page_sections(request.spec);
    ask_of_telemetry(line, request.spec);
    if (line.task == Task::capacity) keep_filters_for_capacity(request.spec);
    request.spec.context.window = request.spec.selection.window;
    request.spec.context.filter = request.spec.selection.filter;
    request.inputs = line.inputs;
    if (!line.timezone.empty()) request.spec.given_dump_zone = dump_zone(line.timezone);
    request.spec.dumps_jobs = line.dump_files;
    find_telemetry_server(line, setup, log);
    try {
        if (!line.check) find_live_sources(setup, log);
    } catch (const Error& error) {
        // Jobstats' settings may hold a password, and so be closed to a researcher.
        if (!reviews(line.task)) throw;
        log.detail(fmt::format("Jobstats' sources are passed over: {}", error.what()));
    }
    // A tab is hard to type, and cannot be written in an appfile.
    request.layout_hint = {resolve_fields(line.fields), line.delimiter == "\\t" ? "\t" : line.delimiter};
    if (line.delimiter.find_first_of("\r\n") != std::string::npos) fail_usage("--delimiter cannot hold a line break");
    return setup;
}

}  // namespace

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

std::vector<Option> all_section_options() {
    std::vector<Option> options{common_options.begin(), common_options.end()};
    for (const AlertKind& kind : alert_kinds()) options.insert(options.end(), kind.options.begin(), kind.options.end());
    return options;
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

Setup setup_with(Section site, const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log,
                 std::vector<AlertSection> orders) {
    Setup setup{std::move(site), 0, {}};
    setup.request.spec.alerts = std::move(orders);
    return completed(std::move(setup), line, zone, clock, log);
}

Setup make_setup(const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log) {
    Setup setup;
    read_config(line, setup, log);
    return completed(std::move(setup), line, zone, clock, log);
}

}  // namespace sluice
