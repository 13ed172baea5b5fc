#include "model/gpu_nodes.hpp"

#include <algorithm>
#include <iterator>

#include "model/host_list.hpp"

namespace sluice {
namespace {

// Without a NodeList column, a cluster's nodes cannot be told apart, and so count as one.
template <class Visit>
bool for_each_node(const Job& job, Visit visit) {
    if (job.node_list.find_first_of("[, ") != std::string_view::npos) return for_each_host(job.node_list, visit);
    visit(job.node_list);
    return true;
}

}  // namespace

void NodeSet::add_nodes_of(const Job& job) {
    auto cluster = by_cluster_.find(job.cluster);
    if (cluster == by_cluster_.end()) cluster = by_cluster_.try_emplace(std::string{job.cluster}).first;
    for_each_node(job, [&](std::string_view name) {
        if (!cluster->second.contains(name)) cluster->second.emplace(name);
    });
}

bool NodeSet::has_nodes_of(const Job& job) const {
    const auto cluster = by_cluster_.find(job.cluster);
    if (cluster == by_cluster_.end()) return false;
    bool has_all = true;
    return for_each_node(job, [&](std::string_view name) { has_all &= cluster->second.contains(name); }) && has_all;
}

bool NodeSet::includes(const NodeSet& other) const {
    return std::all_of(other.by_cluster_.begin(), other.by_cluster_.end(), [&](const auto& entry) {
        const auto own = by_cluster_.find(entry.first);
        return own != by_cluster_.end() && std::ranges::includes(own->second, entry.second);
    });
}

void NodeSet::merge(NodeSet&& other) {
    for (auto& [cluster, nodes] : other.by_cluster_) by_cluster_[cluster].merge(nodes);
}

std::string NodeSet::list_without(const NodeSet& known) const {
    std::string list;
    const auto append = [&](const std::string& name) {
        std::ranges::replace_copy(name, std::back_inserter(list), '\0', '?');
        list.push_back('\0');
    };
    for (const auto& [cluster, nodes] : by_cluster_) {
        const auto others = known.by_cluster_.find(cluster);
        for (const std::string& node : nodes) {
            if (others != known.by_cluster_.end() && others->second.contains(node)) continue;
            append(cluster);
            append(node);
        }
    }
    return list;
}

// The list is in order, and so is walked beside the set.
void NodeSet::add_list(std::string_view list, std::optional<std::string_view> cluster) {
    auto own = by_cluster_.end();
    decltype(own->second.begin()) place;
    while (!list.empty()) {
        const std::string_view name = cluster.value_or(take_until(list, '\0'));
        const std::string_view node = take_until(list, '\0');
        if (own == by_cluster_.end() || own->first != name) {
            own = by_cluster_.try_emplace(std::string{name}).first;
            place = own->second.begin();
        }
        while (place != own->second.end() && *place < node) ++place;
        if (place == own->second.end() || *place != node) place = own->second.emplace_hint(place, node);
        ++place;
    }
}

bool GpuNodes::believe(std::string_view list, std::optional<std::string_view> cluster) {
    if (!is_complete_) {
        believed_.add_list(list, cluster);
        return true;
    }
    NodeSet nodes;
    nodes.add_list(list, cluster);
    return shown_.includes(nodes);
}

bool GpuNodes::could_show_work_of(const Job& job) {
    if (shown_.has_nodes_of(job)) return true;
    if (is_complete_) return false;
    believed_.add_nodes_of(job);
    return believed_.has_nodes_of(job);
}

}  // namespace sluice
