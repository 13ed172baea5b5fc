#include "alerts/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <numeric>
#include "model/rounding.hpp"

namespace sluice {

Cell whole_cell(double value, std::string_view unit) {
    return {round_even(value), fmt::format("{}{}", round_even(value), unit)};
}

Cell tenths_cell(double value, std::string_view unit) {
    return {round_to(value, 1), short_decimal(value).append(unit)};
}

Cell brief_cell(double value, std::string_view unit, double limit) {
    return {round_to(value, 1), brief_decimal(value, limit).append(unit)};
}

Cell hours_cell(Wide seconds) {
    return {round_even(ratio(seconds, 3600))};
}

namespace job_column {

using enum Column::Kind;

JobColumn id() {
    return {{"job_id", "JobID"}, [](const KeptJob& job) { return Cell{job.id}; }};
}

JobColumn user() {
    return {{"user", "User"}, [](const KeptJob& job) { return Cell{job.user}; }};
}

JobColumn cluster() {
    return {{"cluster", "Cluster"}, [](const KeptJob& job) { return name_cell(job.cluster()); }};
}

JobColumn partition() {
    return {{"partition", "Partition"}, [](const KeptJob& job) { return name_cell(job.partition); }};
}

JobColumn nodes() {
    return {{"nodes", "Nodes", integer}, [](const KeptJob& job) { return Cell{job.nodes}; }};
}

JobColumn cores(std::string header) {
    return {{"cores", std::move(header), integer}, [](const KeptJob& job) { return Cell{job.cores}; }};
}

JobColumn gpus(std::string header) {
    return {{"gpus", std::move(header), integer}, [](const KeptJob& job) { return Cell{job.gpus}; }};
}

JobColumn hours() {
    return {{"hours", "Hours"}, [](const KeptJob& job) { return brief_cell(job.hours()); }};
}

JobColumn real_hours() {
    return {{"hours", "Hours", real}, [](const KeptJob& job) { return Cell{round_to(job.hours(), 1)}; }};
}

JobColumn emails() {
    return fixed("emails", "Emails", {});
}

JobColumn gpu_efficiency() {
    return {{"gpu_efficiency_pct", "GPU-Eff"}, [](const KeptJob& job) {
                Cell cell = job.figures[0] < 0 ? Cell{} : whole_cell(job.figures[0], "%");
                if (has_gpu_bound(job)) cell.shown.insert(0, "<=");
                return cell;
            }};
}

JobColumn gpu_bound() {
    return {{"efficiency_is_upper_bound", "", hidden}, [](const KeptJob& job) { return Cell{has_gpu_bound(job)}; }};
}

JobColumn fixed(std::string key, std::string header, Cell cell) {
    return {{std::move(key), std::move(header)}, [cell = std::move(cell)](const KeptJob&) { return cell; }};
}

}  // namespace job_column

Cell name_cell(std::string_view name) {
    return name.empty() ? Cell{} : Cell{std::string{name}};
}

bool has_gpu_bound(const KeptJob& job) {
    return job.figures[1] != 0;
}

Table table_of(const std::vector<KeptJob>& jobs, const std::vector<JobColumn>& columns) {
    Table table;
    for (const JobColumn& each : columns) table.columns.push_back(each.column);
    for (const KeptJob& job : jobs) {
        auto& row = table.rows.emplace_back();
        row.reserve(columns.size());
        for (const JobColumn& each : columns) row.push_back(each.cell(job));
    }
    return table;
}

std::vector<LogRow> log_rows_of(const Table& table, const std::vector<std::string_view>& headers,
                                const std::vector<std::string_view>& units) {
    std::vector<LogRow> rows(table.rows.size());
    for (std::string_view renamed : headers) {
        const std::string_view header = take_until(renamed, '=');
        const auto is_it = [&](const Column& column) { return column.header == header; };
        const auto index = static_cast<std::size_t>(std::find_if(table.columns.begin(), table.columns.end(), is_it) -
                                                    table.columns.begin());
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const Cell& cell = table.rows[i].at(index);
            const double* real = cell.shown.empty() ? std::get_if<double>(&cell.value) : nullptr;
            std::string text = real ? fmt::format("{:.1f}", *real) : text_of(cell);
            for (const std::string_view unit : units) {
                if (text.ends_with(unit)) text.resize(text.size() - unit.size());
            }
            rows[i].emplace_back(renamed.empty() ? header : renamed, std::move(text));
        }
    }
    return rows;
}

std::vector<KeptJob> by_job_id(std::vector<KeptJob> jobs) {
    std::sort(jobs.begin(), jobs.end(),
              [](const KeptJob& a, const KeptJob& b) { return a.id != b.id ? a.id < b.id : is_earlier(a, b); });
    return jobs;
}

std::string partitions_of(const std::vector<KeptJob>& jobs) {
    std::set<std::string_view> names;
    for (const KeptJob& job : jobs) names.insert(job.partition);
    return join(names, ",");
}

std::string id_list(const std::vector<KeptJob>& jobs, std::size_t most) {
    std::vector<std::string_view> ids;
    for (std::size_t i = 0; i < std::min(most, jobs.size()); ++i) ids.emplace_back(jobs[i].id);
    return join(ids, ",") + (jobs.size() > most ? "+" : "");
}

std::string listing(std::vector<std::string> items) {
    if (items.size() < 2) return join(items, "");
    const std::string last = std::move(items.back());
    items.pop_back();
    return join(items, ", ") + " and " + last;
}

std::string job_or_array(const KeptJob& job) {
    return job.is_task() ? fmt::format("every task of job {}", job.order.number) : "job " + job.id;
}

std::string case_phrase(std::size_t shown, std::int64_t jobs) {
    shown = std::min(shown, most_letter_rows);
    return static_cast<std::int64_t>(shown) < jobs ? fmt::format("{} of your {} jobs", shown, jobs) : "your jobs";
}

std::vector<std::size_t> worst_places(const std::vector<KeptJob>& jobs) {
    std::vector<std::size_t> places(jobs.size());
    std::iota(places.begin(), places.end(), std::size_t{0});
    if (jobs.size() <= most_letter_rows) return places;
    const auto waste = [&](std::size_t i) { return std::pair{jobs[i].score, jobs[i].cores * jobs[i].counted_s}; };
    std::stable_sort(places.begin(), places.end(), [&](std::size_t a, std::size_t b) { return waste(a) > waste(b); });
    places.resize(most_letter_rows);
    std::sort(places.begin(), places.end());
    return places;
}

std::string indented(const std::vector<std::string>& lines, std::size_t indent) {
    const std::string margin(indent, ' ');
    return margin + join(lines, "\n" + margin);
}

std::string table_tag(const Table& table, const std::vector<std::size_t>& places, std::size_t indent) {
    Table shown{table.columns};
    for (const std::size_t place : places) {
        if (place < table.rows.size()) shown.rows.push_back(table.rows[place]);
    }
    Grid grid = lay_out(shown);
    grid.header.insert(grid.header.end(), grid.rows.begin(), grid.rows.end());
    if (shown.rows.size() < table.rows.size())
        grid.header.push_back(fmt::format("and {} more, which are not shown", table.rows.size() - shown.rows.size()));
    return indented(grid.header, indent);
}

std::string table_tag(const Table& table, std::size_t indent) {
    std::vector<std::size_t> places(most_letter_rows);
    std::iota(places.begin(), places.end(), std::size_t{0});
    return table_tag(table, places, indent);
}

std::string share_text(double part, double whole) {
    const double pct = whole > 0 ? 100 * part / whole : 0;
    return pct < 1 ? "under 1%" : fmt::format("{}%", round_even(pct));
}

double scored_hours(const KeptJob& job) {
    return ratio(job.score, 3600);
}

JobAmount figure(std::size_t index) {
    return [index](const KeptJob& job) { return job.figures.at(index); };
}

std::string mean_pct_text(const JobRefs& jobs, std::size_t index, const JobAmount& weight) {
    const auto held = [&](const KeptJob& job) { return weight(job) * std::max(job.hours(), 1e-9); };
    return share_text(sum_over(jobs, [&](const KeptJob& job) { return held(job) * job.figures.at(index) / 100; }),
                      sum_over(jobs, held));
}

std::string scancel_command(const KeptJob& job) {
    return fmt::format("scancel {}{}", job.cluster().empty() ? "" : "-M " + job.cluster() + " ", job.id);
}

std::string command_tag(std::string_view command, std::string_view job_id, std::size_t indent) {
    return fmt::format("{:{}}$ {} {}", "", indent, command, job_id);
}

}  // namespace sluice
