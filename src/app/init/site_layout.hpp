// A site as `sluice init` needs to know it: its partitions, with their nodes and what ran on them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "alerts/section_clusters.hpp"
#include "model/inventory.hpp"

namespace sluice {

// What all the nodes of a partition have.
struct CommonShape {
    std::int64_t cpus = 0;
    std::int64_t gpus = 0;
    std::int64_t memory_gib = 0;

    auto operator<=>(const CommonShape&) const = default;
};

struct SitePartition {
    PartitionJobs ran;  // with the names; the cluster is "*" if nothing names it
    std::int64_t nodes = 0;
    std::int64_t gpu_nodes = 0;
    std::optional<CommonShape> shape = {};
    Maybe threads = {};  // of a core, if all its nodes agree

    bool has_gpus() const { return gpu_nodes > 0 || ran.gpu_jobs > 0; }
    // By design, as opposed to the odd job on a GPU node.
    bool has_cpu_jobs() const { return !has_gpus() || gpu_nodes < nodes || 2 * ran.gpu_jobs < ran.jobs; }
};

// In order of their names. With `keeps_unused`, also the partitions without jobs. `notes` gets what was left out.
std::vector<SitePartition> lay_out_site(Inventory inventory, const std::vector<PartitionJobs>& ran, bool keeps_unused,
                                        std::vector<std::string>& notes);

}  // namespace sluice
