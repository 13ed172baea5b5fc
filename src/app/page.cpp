#include "app/page.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace sluice {
namespace {

std::string period_unit_for(Window span) {
    const std::int64_t days = (span.end - span.start) / day_s;
    return days <= 35 ? "day" : days <= 560 ? "week" : "month";
}

std::optional<Window> until_now(std::optional<Window> window, std::int64_t now) {
    if (window && window->start < now) window->end = std::min(window->end, now);
    return window;
}

// Idle hours follow only from all of a cluster's jobs, and those are not for a page that holds some people's.
bool sees_whole_clusters(const Selection& selection) {
    return selection.filter.is_empty() && selection.partitions.empty();
}

void add_page_sums(RunSpec& spec, const std::string& table, const std::string& by) {
    Section& section = spec.alerts.emplace_back(AlertSection::for_page("top", table)).section;
    section.set("by", {comma_list(by)});
    section.set("columns", {comma_list("jobs,gpu_hours,unused_gpu_hours,gpu_efficiency_pct,gpu_coverage_pct,"
                                       "gpu_efficiency_is_upper_bound,cpu_hours,unused_cpu_hours,cpu_efficiency_pct,"
                                       "cpu_coverage_pct,wait_median_seconds,wait_p90_seconds")});
    section.set("sort", {{"cpu_hours"}});
}

std::string page_scope(const Selection& selection, bool sees_only_own_jobs) {
    const std::string filters = selection.describe_filters();
    return (filters.empty() ? "" : "Only the jobs with " + filters + ". ") +
           (sees_only_own_jobs ? "This is not the whole site, since Slurm hid other users' jobs." : "");
}

void add_to_page(Finding& finding, PageData& page) {
    // Such as "users", or "periods,week".
    const std::vector<std::string> words = comma_list(finding.section);
    const std::string& name = words.front();
    const bool is_capacity = name == "hardware" || name == "capacity";
    if (words.size() > 1 && words.back() != page.period_unit) return;
    // Capacity has further tables, of memory.
    if (is_capacity && finding.table.place_of("total_hours") == finding.table.columns.size()) return;
    for (const std::string& note : finding.notes) {
        if ((name == "clusters" || name == "hardware") && !is_listed(page.notes, note)) page.notes.push_back(note);
    }
    Table& table = page.tables[name];
    table.columns = finding.table.columns;
    std::ranges::move(finding.table.rows, std::back_inserter(table.rows));
}

}  // namespace

void add_page_sections(RunSpec& spec) {
    if (spec.task == Task::overview) spec.alerts.clear();
    add_page_sums(spec, "clusters", "cluster");
    add_page_sums(spec, "partitions", "cluster,partition");
    add_page_sums(spec, "models", "cluster,gpu_model");
    add_page_sums(spec, "accounts", "cluster,account");
    add_page_sums(spec, "users", "cluster,user");
    add_page_sums(spec, "members", "cluster,account,user");
    spec.alerts.emplace_back(AlertSection::for_page("worst-jobs", "jobs"))
        .section.set("rows", {{spec.selection.filter.users.size() == 1 ? "20" : "5"}});

    // Without a window, the span is known only when the jobs have been read.
    const auto window = until_now(spec.selection.window, spec.context.now);
    const std::vector<std::string> units = comma_list(window ? period_unit_for(*window) : "day,week,month");
    for (const std::string& unit : units) add_page_sums(spec, "periods," + unit, "cluster," + unit);
    if (!sees_whole_clusters(spec.selection)) return;
    spec.context.capacity.asked = spec.selection;
    const auto add_capacity = [&](const std::string& table, const std::string& by) {
        spec.alerts.emplace_back(AlertSection::for_page("capacity", table)).section.set("by", {{"cluster", by}});
    };
    add_capacity("hardware", "gpu_model");
    for (const std::string& unit : units) add_capacity("capacity," + unit, unit);
}

std::optional<PageData> take_page_data(Outcome& outcome, const RunSpec& spec, std::optional<Window> period) {
    if (std::ranges::none_of(spec.alerts, &AlertSection::is_for_page)) return std::nullopt;
    PageData page;
    page.span = spec.selection.window ? until_now(period, spec.context.now) : period;
    page.period_unit = period_unit_for(page.span.value_or(Window{}));
    page.scope = page_scope(spec.selection, outcome.sees_only_own_jobs);
    const auto is_for_page = [](const Finding& finding) { return finding.alert == AlertSection::page_alert; };
    for (Finding& finding : outcome.findings) {
        if (is_for_page(finding)) add_to_page(finding, page);
    }
    std::erase_if(outcome.findings, is_for_page);
    if (sees_whole_clusters(spec.selection)) {
        page.why_no_capacity =
            "Idle and down hours are unknown. They take an inventory of the cluster's nodes, and sluice capacity says "
            "what is missing.";
    }
    return page;
}

}  // namespace sluice
