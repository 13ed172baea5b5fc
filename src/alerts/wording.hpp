// The cells, tables and tags that several alerts write alike.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/finding.hpp"
#include "model/kept_job.hpp"
#include "model/table.hpp"

namespace sluice {

constexpr std::string_view upper_bound_note =
    "<= marks an upper bound: Slurm records a job's peak GPU use, not its mean.";

constexpr std::size_t overview_rows = 10;
// A large array would otherwise make a message that servers refuse.
constexpr std::size_t most_letter_rows = 50;

// Rounded to a whole number, and shown with a unit such as "%" or " GB".
Cell whole_cell(double value, std::string_view unit = "");
// To one decimal, which is shown unless it is 0.
Cell tenths_cell(double value, std::string_view unit = "");
// Shown with one decimal below `limit`, and with none from there on.
Cell brief_cell(double value, std::string_view unit = "", double limit = 5);
// Unknown if empty.
Cell name_cell(std::string_view name);
// Whole hours.
Cell hours_cell(Wide seconds);

// A column of a table with a row for each job.
struct JobColumn {
    Column column;
    std::function<Cell(const KeptJob&)> cell;
};

namespace job_column {
JobColumn id();
JobColumn user();
JobColumn cluster();
JobColumn partition();
JobColumn nodes();
JobColumn cores(std::string header = "Cores");
JobColumn gpus(std::string header = "GPUs");
JobColumn hours();       // as `brief_cell`
JobColumn real_hours();  // to one decimal
JobColumn emails();
// For jobs kept with `gpu_figures`, or with -1 for unknown.
JobColumn gpu_efficiency();
JobColumn gpu_bound();
// The same in every row.
JobColumn fixed(std::string key, std::string header, Cell cell);
}  // namespace job_column

bool has_gpu_bound(const KeptJob& job);

Table table_of(const std::vector<KeptJob>& jobs, const std::vector<JobColumn>& columns);

// A log row for each row of the table, with the columns that have these headers, as shown but without `units`.
// A header may be followed by "=" and its name in the log.
std::vector<LogRow> log_rows_of(const Table& table, const std::vector<std::string_view>& headers,
                                const std::vector<std::string_view>& units = {});

std::vector<KeptJob> by_job_id(std::vector<KeptJob> jobs);
std::string partitions_of(const std::vector<KeptJob>& jobs);
// The first ids, and a "+" if there are more.
std::string id_list(const std::vector<KeptJob>& jobs, std::size_t most);
// "a, b and c".
std::string listing(std::vector<std::string> items);
// "job 7", or for a task "every task of job 7".
std::string job_or_array(const KeptJob& job);

// "3 of your 12 jobs", or "your jobs" if all are shown.
std::string case_phrase(std::size_t shown, std::int64_t jobs);

// The places of the jobs that a letter shows: all, or the worst by their score. They are in ascending order.
std::vector<std::size_t> worst_places(const std::vector<KeptJob>& jobs);

std::string indented(const std::vector<std::string>& lines, std::size_t indent);

// The rows at `places`, or else the first, and a count of the others.
std::string table_tag(const Table& table, const std::vector<std::size_t>& places, std::size_t indent);
std::string table_tag(const Table& table, std::size_t indent = 4);

// For remarks. A share as "12%", or "under 1%".
std::string share_text(double part, double whole);
// Of a job whose score is the seconds that it left unused.
double scored_hours(const KeptJob& job);
JobAmount figure(std::size_t index);
// The mean of a figure in percent, weighted by `weight` and the jobs' hours.
std::string mean_pct_text(const JobRefs& jobs, std::size_t index, const JobAmount& weight);

std::string scancel_command(const KeptJob& job);

std::string command_tag(std::string_view command, std::string_view job_id, std::size_t indent = 4);

}  // namespace sluice
