// Rank 0's view of the telemetry: which rank reads which file, which files must be read again, and what was found.
// A file that several ranks can see is read by one, and the outcome does not depend on which.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "model/gpu_row.hpp"
#include "ranks/telemetry_worker.hpp"
#include "telemetry/gpu_names.hpp"

namespace sluice {

struct TelemetryTotals {
    std::int64_t files = 0;
    std::int64_t server_nodes = 0;
    std::int64_t samples = 0;
    std::int64_t dropped_samples = 0;
    Traffic traffic;
    Faults rejected;
    std::vector<std::string> warnings;
    std::set<std::string> clock_warnings;  // those of them that leave a node unmeasured for its clock
};

class TelemetryPlan {
public:
    // `ranks` can all read `logs`, except a private one, which is the first rank's.
    void add_catalog(const std::vector<int>& ranks, std::vector<TelemetryFile> logs);
    // `problem` is why the server could not say what it holds, if so.
    void add_server(const std::vector<int>& ranks, std::vector<TelemetryFile> parts, std::string problem);

    // For years of jobs and days of telemetry: the first round goes without jobs, and the second with those of its
    // span.
    void find_time_span_first() { finds_span_ = true; }
    std::optional<Window> time_span() const;

    using Tasks = std::map<int, std::vector<TelemetryTask>>;  // by rank

    // Every file at first, then those to be read again, then none.
    Tasks next_tasks(bool has_jobs);
    void add_reports(FileReports&& reports);

    // The nodes whose jobs a task needs.
    const std::set<std::string>& nodes_of(const TelemetryTask& task) const { return files_[task.index].nodes; }
    bool needs_all_jobs(const TelemetryTask& task) const { return files_[task.index].needs_all_jobs; }
    PrologAllocations allocations_on(const std::set<std::string>& nodes) const;
    std::vector<int> workers() const;
    std::uint64_t total_bytes() const;

    // After the last round, and before the rest. `clock_s` is the time of day.
    LoggedNodes judge_nodes(const TelemetrySettings& settings, std::int64_t clock_s);
    std::vector<GpuRow> rows() const;
    std::vector<GpuState> states(std::int64_t max_gap_s) const;
    // An Error if no file can be used, or if one cannot and the run is to fail on bad records.
    // Unless the run `has_all_jobs`, it is no surprise that a node has none.
    TelemetryTotals totals(bool has_jobs, bool has_all_jobs = true) const;
    // A node whose samples did not all arrive has none, and the run goes on without it.
    std::vector<std::string> server_failures() const;

private:
    struct Entry {
        TelemetryFile log;
        int rank = 0;
        std::set<std::string> nodes;
        bool needs_all_jobs = false;
        FileReport report;
    };

    // Name without folder, node, size and a hash of the start: the same for a file wherever it is mounted.
    using Identity = std::tuple<std::string, std::string, std::uint64_t, std::uint64_t>;

    GpuNames gpu_names() const;
    void warn_of_nodes(bool has_jobs, TelemetryTotals& totals) const;
    void assign();
    std::vector<CoveredUntil> find_covered_until() const;

    std::map<Identity, std::map<int, TelemetryFile>> sightings_;
    std::vector<Entry> files_;
    PrologAllocations allocations_;
    std::map<std::string, std::string> clock_faults_;  // by node
    std::set<std::string> passed_over_;                // the messages
    std::string server_problem_;
    bool fails_on_bad_logs_ = false;
    bool finds_span_ = false;
    int rounds_ = 0;
};

}  // namespace sluice
