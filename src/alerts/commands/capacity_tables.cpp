#include "alerts/commands/capacity_tables.hpp"

#include <algorithm>
#include <array>

#include "accounting/inventory_text.hpp"
#include "alerts/commands/usage.hpp"
#include "alerts/kind.hpp"

namespace sluice {
namespace {

std::string unit_name(Resource resource) {
    return resource == Resource::gpu ? "GPU" : "CPU";
}

Cell capacity_hours(Wide seconds, bool is_known = true) {
    const double hours = ratio(seconds, hour_s);
    return is_known ? Cell{hours, amount_text(hours)} : Cell{};
}

Cell capacity_pct(Wide part, Wide whole) {
    const double pct = ratio(100 * part, whole);
    return whole > 0 ? Cell{pct, fmt::format("{:.0f}%", pct)} : Cell{};
}

std::vector<Column> grouping_columns(const CapacityGrouping& grouping) {
    std::vector<Column> columns;
    if (grouping.by_cluster) columns.push_back({"cluster", "Cluster"});
    if (grouping.by_partition) columns.push_back({"partition", "Partition"});
    if (grouping.by_gpu_model) columns.push_back({"gpu_model", "GPU model"});
    if (const std::string& unit = grouping.period; !unit.empty())
        columns.push_back({unit, unit == "day"     ? "Day"
                                 : unit == "week"  ? "Week of"
                                 : unit == "month" ? "Month"
                                 : unit == "year"  ? "Year"
                                                   : "Quarter"});
    return columns;
}

std::vector<Cell> grouping_cells(const CapacityGrouping& grouping, const CapacityKey& key) {
    std::vector<Cell> cells;
    if (grouping.by_cluster) cells.push_back(name_cell(key.cluster));
    if (grouping.by_partition) cells.push_back(name_cell(key.partition));
    if (grouping.by_gpu_model) cells.push_back(name_cell(key.gpu_model));
    if (grouping.calendar) cells.push_back({grouping.calendar->label(grouping.calendar->of_day(key.first_day))});
    return cells;
}

std::vector<Cell> cells_before_total(const CapacityGrouping& grouping) {
    std::vector<Cell> cells(grouping_columns(grouping).size(), Cell{{}, " "});
    cells.front().shown = "Total";
    return cells;
}

void append_capacity(const CapacityReport& report, const CapacityHours& hours, Window span, std::vector<Cell>& row) {
    const HeldTime& held = hours.held;
    const bool has_total = !hours.lacks_inventory;
    const bool has_free = has_total && !hours.lacks_jobs;
    const bool has_down = has_total && !hours.lacks_events;
    const Wide down_s = std::max<Wide>(0, hours.down_s);
    const Wide free_s = std::max<Wide>(0, hours.total_s - held.all_s);
    const bool is_bound = held.bounded_s > 0;
    const bool has_use = held.measured_s > 0 || held.own_s == 0;
    const double used = ratio(held.used_ms, 1000 * hour_s);
    const double unused = ratio(std::max<Wide>(0, 1000 * held.measured_s - held.used_ms), 1000 * hour_s);
    row.insert(row.end(), {{lower(unit_name(report.resource))},
                           has_free ? capacity_pct(held.all_s, hours.total_s) : Cell{},
                           capacity_hours(hours.total_s, has_total),
                           capacity_hours(held.own_s),
                           has_use ? Cell{used, (is_bound ? "<=" : "") + amount_text(used)} : Cell{},
                           has_use ? Cell{unused, (is_bound ? ">=" : "") + amount_text(unused)} : Cell{},
                           capacity_hours(held.own_s - held.measured_s),
                           capacity_hours(held.all_s - held.own_s, has_free),
                           capacity_hours(std::max<Wide>(0, free_s - down_s), has_free && has_down),
                           capacity_hours(down_s, has_down),
                           capacity_hours(free_s, has_free),
                           capacity_hours(hours.unlisted_s, has_total),
                           wait_cell(held.waits_s, 50),
                           wait_cell(held.waits_s, 90),
                           {is_bound},
                           {span.start},
                           {span.end}});
}

// A column that would say nothing is left to programs.
std::vector<Column> capacity_columns(const CapacityReport& report) {
    using enum Column::Kind;
    using Hours = const CapacityHours&;
    const auto if_any = [&](bool (*has)(Hours)) {
        const auto in_row = [&](const auto& entry) { return has(entry.second); };
        return std::any_of(report.hours.rows.begin(), report.hours.rows.end(), in_row) ? real : hidden;
    };
    const Column::Kind if_listed = if_any([](Hours each) { return !each.lacks_inventory; });
    const Column::Kind if_events = if_any([](Hours each) { return !each.lacks_inventory && !each.lacks_events; });
    return {{"resource", "", hidden},
            {"full_pct", "Full", if_listed},
            {"total_hours", "Total", if_listed},
            {"held_hours", "Held", if_any([](Hours each) { return each.lacks_inventory; })},
            {"used_hours", "Used", real},
            {"unused_hours", "Unused", real},
            {"unmeasured_hours", "Not", if_any([](Hours each) { return each.held.own_s > each.held.measured_s; }),
             "measured"},
            {"other_hours", "Other",
             if_any([](Hours each) { return !each.lacks_inventory && each.held.all_s > each.held.own_s; })},
            {"idle_hours", "Idle", if_events},
            {"down_hours", "Down", if_events},
            {"idle_or_down_hours", "Idle or", if_any([](Hours each) { return each.lacks_events; }), "down"},
            {"unlisted_hours", "Unlisted", if_any([](Hours each) { return each.unlisted_s > 0; })},
            {"wait_median_seconds", "Median", real, "wait"},
            {"wait_p90_seconds", "P90", real, "wait"},
            {"used_is_upper_bound", "", hidden},
            {"start_epoch", "", hidden},
            {"end_epoch", "", hidden}};
}

void note_capacity(const CapacityReport& report, Finding& finding) {
    const CapacityRows& hours = report.hours;
    const std::string unit = unit_name(report.resource);
    const auto note_if = [&](bool applies, std::string text) {
        if (applies) finding.notes.push_back(std::move(text));
    };
    const auto is_overfull = [](const auto& row) {
        return !row.second.lacks_inventory && row.second.held.all_s > row.second.total_s;
    };
    note_if(hours.total.held.bounded_s > 0,
            "For some jobs only the GPU's peak is known, so used hours are at most (<=) and unused hours at least (>=) "
            "these.");
    note_if(finding.table.columns[finding.table.place_of("other_hours")].kind != Column::Kind::hidden,
            "Other is what jobs of other partitions, or outside the filters, held on these nodes.");
    note_if(hours.has_shared, "A node counts in each of its partitions, and once in the total.");
    note_if(hours.total.unlisted_s > 0,
            fmt::format("Unlisted hours are no part of the total, since the inventory lacks those {}s at that time.",
                        unit));
    note_if(
        hours.moved_s > 0,
        fmt::format(
            "{} {}-hours ran on nodes that the inventory does not have in the job's partition, so its row lacks them.",
            amount_text(ratio(hours.moved_s, hour_s)), unit));
    note_if(std::any_of(hours.rows.begin(), hours.rows.end(), is_overfull),
            fmt::format("Jobs held more than there was, so they shared {}s or the nodes were larger then.", unit));
    note_if(hours.total.lacks_jobs && !report.input.hides_jobs,
            "Idle hours are unknown where jobs ran on nodes with GPUs and none is recorded as holding any. That takes "
            "AllocTRES in the input, and gres/gpu in AccountingStorageTRES.");
    note_if(report.input.lacks_node_lists,
            "The total, idle and down hours are unknown, since the input has no NodeList column.");
    note_if(hours.total.lacks_inventory && !report.input.lacks_node_lists,
            "Without an inventory, the total, idle and down hours are unknown. Save this and add it to --input: " +
                command_to_save_nodes());
    note_if(hours.total.lacks_events,
            "Down times are not known for all of this time. An operator can save them for --input with: " +
                command_to_save_events());
}

void append_fits(const HeldTime& held, Resource resource, std::vector<Cell>& row) {
    row.insert(row.end(), {{lower(unit_name(resource))},
                           capacity_hours(held.memory_measured_s),
                           capacity_pct(held.memory_measured_s, held.own_s)});
    for (const Wide fitting_s : held.fitting_s) row.push_back(capacity_pct(fitting_s, held.memory_measured_s));
}

}  // namespace

std::span<const std::int64_t> memory_sizes_gib(Resource resource) {
    static constexpr std::array<std::int64_t, 9> of_gpu{10, 16, 20, 24, 32, 40, 48, 80, 96};
    static constexpr std::array<std::int64_t, 6> of_cpu{1, 2, 4, 8, 16, 32};
    return resource == Resource::gpu ? std::span<const std::int64_t>{of_gpu} : of_cpu;
}

void CapacityReport::write_hours(Finding& finding) const {
    finding.title = unit_name(resource) + "-hours";
    Table& table = finding.table;
    table.columns = grouping_columns(grouping);
    for (Column& column : capacity_columns(*this)) table.columns.push_back(std::move(column));
    for (const auto& [key, each] : hours.rows) {
        Window part = span;
        if (const std::optional<Calendar>& calendar = grouping.calendar) {
            part = {std::max(span.start, calendar->midnight(key.first_day)),
                    std::min(span.end, calendar->midnight(calendar->of_day(key.first_day).next_day))};
        }
        append_capacity(*this, each, part, table.rows.emplace_back(grouping_cells(grouping, key)));
    }
    if (table.rows.size() > 1) {
        table.bar_key = "full_pct";
        table.total = cells_before_total(grouping);
        append_capacity(*this, hours.total, span, table.total);
    }
    note_capacity(*this, finding);
}

void CapacityReport::write_memory(Finding& finding) const {
    using enum Column::Kind;
    finding.title = resource == Resource::gpu
                        ? "Share of GPU-hours whose peak GPU memory would have fitted each size"
                        : "Share of CPU-hours whose peak memory per CPU would have fitted each size";
    Table& table = finding.table;
    table.columns = grouping_columns(grouping);
    table.columns.insert(
        table.columns.end(),
        {{"resource", "", hidden}, {"measured_hours", "Measured", real, "hours"}, {"coverage_pct", "Coverage", real}});
    for (const std::int64_t size : memory_sizes_gib(resource))
        table.columns.push_back({fmt::format("fits_{}_gib_pct", size), fmt::to_string(size), real, "GiB"});
    if (hours.total.held.memory_measured_s == 0) return;
    for (const auto& [key, each] : hours.rows) {
        if (each.held.own_s > 0)
            append_fits(each.held, resource, table.rows.emplace_back(grouping_cells(grouping, key)));
    }
    if (table.rows.size() <= 1) return;
    table.total = cells_before_total(grouping);
    append_fits(hours.total.held, resource, table.total);
}

}  // namespace sluice
