#include "telemetry/reduce/job_groups.hpp"

#include <algorithm>

#include "model/host_list.hpp"

namespace sluice {
namespace {

void add_node(std::string& nodes, std::string_view node) {
    nodes.append(nodes.empty() ? "" : ",").append(node);
}

}  // namespace

void offer_job(const JobInterval& job, std::string_view node_list, const std::set<std::string, std::less<>>& logged,
               JobsByNode& jobs) {
    std::string nodes;
    const bool has_nodes = for_each_host(node_list, [&](std::string_view host) {
        if (const std::string node = node_key(host); logged.contains(node)) add_node(nodes, node);
    });
    if (!has_nodes) nodes.clear();
    if (!has_nodes || !nodes.empty()) jobs[nodes].push_back(job);
}

JobGroups::JobGroups(const JobsByNode& jobs) {
    for (const auto& [nodes, group] : jobs) {
        if (nodes.empty()) by_node_[""].push_back(&group);
        for (std::string_view rest = nodes; !rest.empty();) by_node_[take_until(rest, ',')].push_back(&group);
    }
    for (auto& [node, groups] : by_node_) {
        std::sort(groups.begin(), groups.end(), std::less<>{});
        groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
    }
}

const std::vector<JobGroups::Group>& JobGroups::on(std::string_view node) const {
    const auto found = by_node_.find(node);
    return found == by_node_.end() ? none_ : found->second;
}

bool JobGroups::is_on(Group group, std::string_view node) const {
    const std::vector<Group>& groups = on(node);
    return std::binary_search(groups.begin(), groups.end(), group, std::less<>{});
}

JobsByNode JobGroups::narrowed_to(const std::set<std::string>& nodes) const {
    std::map<Group, std::string> nodes_by_group;
    for (const Group group : on("")) nodes_by_group.try_emplace(group);
    for (const std::string& node : nodes) {
        for (const Group group : on(node)) add_node(nodes_by_group[group], node);
    }
    JobsByNode jobs;
    for (const auto& [group, its_nodes] : nodes_by_group) {
        std::vector<JobInterval>& list = jobs[its_nodes];
        list.insert(list.end(), group->begin(), group->end());
    }
    return jobs;
}

}  // namespace sluice
