// The hours of some CPUs or GPUs, and the rows of `sluice capacity` in which each pool's hours count.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "alerts/commands/capacity_input.hpp"
#include "query/node_pools.hpp"

namespace sluice {

// What some jobs held, in CPU-seconds or GPU-seconds.
struct HeldTime {
    Wide all_s = 0;
    // The rest is of the jobs that pass the filters.
    Wide own_s = 0;
    Wide measured_s = 0;
    Wide used_ms = 0;
    Wide bounded_s = 0;  // whose use is only an upper bound
    Wide memory_measured_s = 0;
    std::vector<Wide> fitting_s = {};  // by size of memory
    std::vector<double> waits_s = {};

    void add(const HeldTime& other, bool is_own);
};

struct CapacityHours {
    Wide total_s = 0;
    Wide down_s = 0;  // less what jobs held meanwhile
    HeldTime held;
    Wide unlisted_s = 0;  // held by own jobs on what their cluster's inventory lacks, and so no part of the total
    bool lacks_inventory = false;
    bool lacks_events = false;
    bool lacks_jobs = false;  // some that held this hardware may not show it
};

// A part that the rows are not grouped by is empty or 0.
struct CapacityKey {
    std::string cluster;
    std::string partition;
    std::string gpu_model;
    std::int64_t first_day = 0;

    auto operator<=>(const CapacityKey&) const = default;
};

struct CapacityGrouping {
    bool by_cluster = false;
    bool by_partition = false;
    bool by_gpu_model = false;
    std::string period = {};  // such as "month", or empty
    std::optional<Calendar> calendar = {};
};

// Jobs of one cluster, partition and model on one pool in one period.
struct PoolJobs {
    CapacityKey key;
    std::uint32_t pool = 0;
    HeldTime held;
};

// A cluster of the inventory that is to count.
struct CountedCluster {
    std::string name;  // as its jobs have it
    // Where Slurm does not account for GPUs, jobs run on nodes with GPUs and none seems to hold any.
    bool has_jobs_beside_gpus = false;
    bool has_jobs_with_gpus = false;
};
using CountedClusters = std::map<std::string, CountedCluster>;

// `asked` must outlive it.
HardwareChoice hardware_chosen_by(const Selection& asked);

class CapacityRows {
public:
    CapacityRows(const CapacityInput& input, const CapacityGrouping& grouping, const NodePools& pools,
                 CountedClusters clusters, Window span);

    void add(const PoolJobs& jobs);

    std::map<CapacityKey, CapacityHours> rows;
    CapacityHours total;      // with each node once
    Wide moved_s = 0;         // held in a partition that the inventory does not give those nodes
    bool has_shared = false;  // some node is in several rows

private:
    void add_hardware(std::int64_t first_day, Window span);
    void add_unlisted(const PoolJobs& jobs);
    CapacityKey grouped(const CapacityKey& key) const;
    const std::string& renamed(const std::string& partition) const;
    bool is_asked_for(const std::string& renamed_partition) const;
    std::vector<CapacityKey> keys_of(const Pool& pool, std::int64_t first_day) const;

    const CapacityInput& input_;
    const CapacityGrouping& grouping_;
    const NodePools& pools_;
    CountedClusters clusters_;
};

}  // namespace sluice
