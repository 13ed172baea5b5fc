#include "app/setup.hpp"

#include <algorithm>
#include "actions/mail/letter_settings.hpp"
#include "app/jobstats_site.hpp"
#include "app/overview.hpp"
#include "app/page.hpp"
#include "app/site_config.hpp"
#include "app/telemetry_setup.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

void find_live_sources(Setup& setup, Log& log) {
    Request& request = setup.request;
    request.sacct_timeout_s = round_even(std::min(1e6, *setup.site.number("sacct-timeout-seconds")));
    request.database = find_summary_database(setup.site, log);
    if (request.cancels() || request.wants_running_summaries()) request.prometheus = find_prometheus(setup.site);
}

void set_trend_options(const CommandLine& line, std::vector<AlertSection>& alerts) {
    for (AlertSection& alert : alerts) {
        if (alert.flag != "usage-trend") continue;
        if (!line.trend_period.empty()) alert.section.set("period", {{line.trend_period}});
        if (!line.trend_by.empty()) alert.section.set("by", {comma_list(line.trend_by)});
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
ThreadsPerCore configured_threads(const Section& site, const std::vector<AlertSection>& alerts) {
    ThreadsPerCore all;
    all.of_site = threads_in(site, "threads-per-core");
    for (const AlertSection& alert : alerts) {
        const Maybe threads = threads_in(alert.section, "threads_per_core");
        if (!threads) continue;
        std::vector<std::string> partitions = alert.section.list("partitions");
        if (is_listed(partitions, "*")) partitions.clear();
        all.of_sections.push_back({alert.section.text("cluster"), partitions, *threads});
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

// Jobs that a filter leaves out still held their nodes, so the run reads them and the query tells them apart.
void keep_filters_for_capacity(RunSpec& spec) {
    spec.context.capacity.asked = spec.selection;
    spec.selection.partitions.clear();
    spec.selection.filter = {};
}

AlertContext alert_context(const CommandLine& line, const Setup& setup, const Zone& zone) {
    const Section& site = setup.site;
    const RunSpec& spec = setup.request.spec;
    AlertContext context{setup.now, line.days.value_or(7), site.flag("trust-multi-gpu-peaks"),
                         spec.telemetry_settings.max_gap_s, zone};
    context.rates = rates_of(site, spec.context.rates.prices);
    context.strict_start = line.strict_start;
    context.is_study = line.task == Task::explain || line.task == Task::replay;
    context.needs_letters = line.email || context.is_study;
    context.joins_letters = site.flag("one-letter-per-user");
    context.longest_wait = longest_repeat_wait(site);
    context.threads = configured_threads(site, spec.alerts);
    return context;
}

Setup completed(Setup setup, const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log) {
    setup.now = time_option("--now", line.now, zone, clock).value_or(clock);
    Request& request = setup.request;
    request.timeout_s = line.timeout_s.value_or(request.timeout_s);
    request.spec.task = line.task;
    request.names_clusters = !line.clusters.empty();
    request.spec.telemetry_settings = telemetry_settings(line, setup.site, zone, setup.now);
    request.spec.telemetry_settings.date_order = date_order_named(line.date_order);
    request.spec.context = alert_context(line, setup, zone);
    request.spec.explained_ids = line.job_ids;
    std::sort(request.spec.explained_ids.begin(), request.spec.explained_ids.end());
    set_trend_options(line, request.spec.alerts);
    ask_question(line, setup);
    for (const AlertSection& alert : request.spec.alerts) alert.make(request.spec.context);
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
    set_telemetry_needs(line, request.spec);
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
    request.layout_hint = {resolve_fields(line.fields), line.delimiter == "\\t" ? "\t" : line.delimiter,
                           request.spec.telemetry_settings.date_order};
    if (line.delimiter.find_first_of("\r\n") != std::string::npos) fail_usage("--delimiter cannot hold a line break");
    return setup;
}

}  // namespace

Setup setup_with(Section site, const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log,
                 std::vector<AlertSection> alerts) {
    Setup setup{std::move(site), 0, {}};
    setup.request.spec.alerts = std::move(alerts);
    return completed(std::move(setup), line, zone, clock, log);
}

Setup make_setup(const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log) {
    Setup setup;
    read_config(line, setup, log);
    return completed(std::move(setup), line, zone, clock, log);
}

}  // namespace sluice
