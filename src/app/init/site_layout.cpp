#include "app/init/site_layout.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace sluice {
namespace {

// Unknown for a node that is cut into MIG slices, such as 1g.10gb.
std::optional<CommonShape> whole_shape(const NodeShape& node) {
    CommonShape shape{node.cpus, 0, node.memory_mib.value_or(0) / 1024};
    for (const auto& [model, count] : node.gpus) {
        if (contains(model, "g.")) return std::nullopt;
        shape.gpus += count;
    }
    return shape.cpus > 0 && shape.memory_gib > 0 ? std::optional{shape} : std::nullopt;
}

// Nodes of one make differ a little in the memory that they report.
std::optional<CommonShape> shape_in_common(std::optional<CommonShape> a, std::optional<CommonShape> b) {
    if (!a || !b || a->cpus != b->cpus || a->gpus != b->gpus) return std::nullopt;
    const auto [less, more] = std::minmax(*a, *b);
    return 20 * more.memory_gib <= 21 * less.memory_gib ? std::optional{less} : std::nullopt;
}

void add_site_node(const NodeShape& node, SitePartition& partition) {
    const std::int64_t cores = node.sockets.value_or(0) * node.cores_per_socket.value_or(0);
    const Maybe threads = cores > 0 && node.cpus >= cores ? Maybe{node.cpus / cores} : Maybe{};
    const bool is_first = partition.nodes++ == 0;
    partition.gpu_nodes += node.gpus.empty() ? 0 : 1;
    partition.shape = is_first ? whole_shape(node) : shape_in_common(partition.shape, whole_shape(node));
    partition.threads = is_first || partition.threads == threads ? threads : Maybe{};
}

// A list in the configuration is cut at blanks and commas, and loses a leading dash.
bool can_be_listed(const std::string& name) {
    return name.find_first_of(" ,") == std::string::npos && !name.starts_with('-') && printable(name) == name;
}

}  // namespace

std::vector<SitePartition> lay_out_site(Inventory inventory, const std::vector<PartitionJobs>& ran, bool keeps_unused,
                                        std::vector<std::string>& notes) {
    std::map<std::pair<std::string, std::string>, SitePartition> by_name;
    std::set<std::string> clusters;
    for (const PartitionJobs& each : ran) {
        by_name[{each.cluster, each.partition}].ran = each;
        clusters.insert(each.cluster);
    }
    // Saved nodes, or saved jobs, may not name their cluster.
    const bool is_one = inventory.size() == 1 && clusters.size() == 1;
    if (is_one && (inventory.contains("") || clusters.contains("")))
        inventory = Inventory{{*clusters.begin(), inventory.begin()->second}};
    if (!clusters.empty() && !clusters.contains("")) inventory.erase("");
    for (const auto& [cluster, has] : inventory) {
        for (const auto& [node, eras] : has.nodes) {
            if (eras.empty() || eras.back().span.end != open_end) continue;
            for (const std::string& name : eras.back().shape.partitions)
                add_site_node(eras.back().shape, by_name[{cluster, name}]);
        }
    }
    std::vector<SitePartition> partitions;
    for (auto& [names, partition] : by_name) {
        const auto& [cluster, name] = names;
        partition.ran.cluster = cluster.empty() ? "*" : cluster;
        partition.ran.partition = name.empty() ? "*" : name;
        if (!can_be_listed(cluster) || !can_be_listed(name)) {
            notes.push_back(fmt::format("Partition {} of cluster {} is left out, since no list can hold that name.",
                                        excerpt(name), excerpt(cluster)));
        } else if (partition.ran.jobs == 0 && !keeps_unused) {
            notes.push_back(fmt::format("Partition {}/{} had no job, and is left out.", partition.ran.cluster, name));
        } else {
            partitions.push_back(std::move(partition));
        }
    }
    return partitions;
}

}  // namespace sluice
