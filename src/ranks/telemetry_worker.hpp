// The reading of telemetry, as device ranks do it and as host ranks do at a site without cards.
//
// Rank 0 hands out files in rounds. For each, the hosts send the jobs of the nodes in those files, and the worker
// reports what series it found. A second round repeats the few files that overlap an earlier one or turned out to hold
// more nodes. Then the sums go straight to the hosts whose jobs they are.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/selection.hpp"
#include "ranks/team.hpp"
#include "telemetry/telemetry_file.hpp"

namespace sluice {

struct TelemetryTask {
    std::uint32_t index = 0;  // the same in each round
    TelemetryFile log;
    CoveredUntil covered_until;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(index, log, covered_until);
    }
};

// What one rank is told of a round.
struct Round {
    bool is_last = false;  // no more tasks: the workers now send their sums
    std::vector<TelemetryTask> tasks;
    PrologAllocations allocations;  // on the tasks' nodes
    // For hosts only. The keys of the last round's are all the ranks that had a task.
    std::map<int, std::set<std::string>> nodes_by_worker;
    bool needs_all_jobs = false;  // not only those with GPUs
    std::optional<Window> span;   // if given, only the jobs that ran in it are needed
    LoggedNodes nodes;            // in the last round

    template <class Archive>
    void serialize(Archive& archive) {
        archive(is_last, tasks, allocations, nodes_by_worker, needs_all_jobs, span, nodes);
    }
};

struct Traffic {
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_sent = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(bytes_read, bytes_sent);
    }
};

using FileReports = std::map<std::uint32_t, FileReport>;

class TelemetryWorker {
public:
    TelemetryWorker(Team& team, const TelemetrySettings& settings, HostReader read_on_host = nullptr)
        : team_{team}, settings_{settings}, read_on_host_{std::move(read_on_host)} {}

    // Does nothing on a rank that the round does not concern.
    void take_part(const Round& round);

private:
    void reduce(const Round& round);
    void send_sums();

    Team& team_;
    const TelemetrySettings& settings_;
    HostReader read_on_host_;
    std::map<std::uint32_t, std::map<int, Sums>> sums_;  // by file and host rank
    Traffic traffic_;
};

// All that a device rank does.
void serve_as_device(Link& link, const TelemetrySource& source);

}  // namespace sluice
