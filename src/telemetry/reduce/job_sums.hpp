// All that telemetry has shown of one job's run, before anything is judged. A store keeps it, so that later logs add
// to it, and a job's readings follow from it alone.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "telemetry/records.hpp"
#include "telemetry/reduce/signal_sums.hpp"

namespace sluice {

// A counter that falls by less has not started again: its parts are not read at one moment.
constexpr std::int64_t counter_jitter_ms = 1000;
// The units of a node's bins.
constexpr std::int64_t cpu_bin_ms = 100;
constexpr std::int64_t traffic_bin_bytes = 1024;

// One job's samples of one series.
struct GpuSums {
    SeriesKey key;
    Maybe total_bytes;
    std::int64_t node_gpus = 0;  // how many its node has, as far as the logs show
    bool shows_utilization =
        false;            // the series had one above 0, for any job; some exporters give 0 for parts of cards
    SampleSums by_label;  // the samples that carry the job's id
    SampleSums by_node;   // all of its run, if it had the node's GPUs to itself as far as known

    // A series without a UUID is that of its name with one.
    bool is_of(const SeriesKey& other) const;
};

// One job's use of one node, over some time.
struct NodeSums {
    enum class Kind : std::uint8_t { cgroup, profile, port };

    Kind kind = Kind::cgroup;
    std::string node;
    std::string part;  // the step or the port
    std::int64_t first_ms = no_time;
    std::int64_t last_ms = no_time;
    std::int64_t covered_ms = 0;  // between the two
    Maybe cpu_ms;
    Maybe peak_bytes;
    std::int64_t cpu_until_ms = no_time;  // a cgroup's last reading of its counter
    std::int64_t period_ms = 0;           // of a profile's samples
    std::int64_t gpu_busy_ms = 0;
    Maybe gpu_peak_bytes;
    std::int64_t sent_bytes = 0;
    std::int64_t received_bytes = 0;
    bool is_by_card = false;             // the port is a card's representor of its host
    std::int64_t cpu_from_ms = no_time;  // a cgroup's first reading of its counter, and what it read
    std::int64_t first_cpu_ms = 0;
    bool has_restarted = false;  // its counter
    bool has_errors = false;
    bool includes_cache = false;  // its peak
    // Of a cgroup, the last reading in each bin, at its time from the job's start plus 1 ms. Of a port, the traffic
    // and the time over which it was counted.
    BinnedSums bins;

    BinRule bin_rule() const { return kind == Kind::cgroup ? BinRule::latest : BinRule::sum; }
    bool operator==(const NodeSums&) const = default;
};

struct JobSums {
    std::vector<GpuSums> gpus;    // by node, name and format
    std::vector<NodeSums> nodes;  // by kind, node, part and time
    // The job's stored readings include figures whose sums were never kept.
    bool has_older_figures = false;

    bool is_empty() const { return gpus.empty() && nodes.empty(); }
    // Adds samples that these do not hold. `compact` must follow.
    void append(JobSums&& other);
    // The same for sums that may hold the same samples. Of two that overlap, the one with more samples stays.
    void unite(JobSums&& other);
    // Leaves one entry for each series, in order, with the bins of `grid`.
    void compact(const BinGrid& grid, std::int64_t max_gap_ms);
};

}  // namespace sluice
