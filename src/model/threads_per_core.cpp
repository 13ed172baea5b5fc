#include "model/threads_per_core.hpp"

#include <algorithm>

#include "model/host_list.hpp"

namespace sluice {

bool ThreadsPerCore::is_always(Maybe threads) const {
    return of_site == threads && (of_site || by_cluster.empty()) &&
           std::ranges::all_of(of_sections, [&](const OfPartitions& each) { return each.threads == threads; });
}

Maybe ThreadsPerCore::look_up(const Job& job) const {
    for (const OfPartitions& each : of_sections) {
        if ((each.cluster.empty() || each.cluster == job.cluster) &&
            (each.partitions.empty() || is_listed(each.partitions, job.partition)))
            return each.threads;
    }
    const auto cluster = by_cluster.find(job.cluster);
    if (of_site || cluster == by_cluster.end()) return of_site;
    Maybe most;
    for_each_host(job.node_list, [&](std::string_view name) {
        if (const auto node = cluster->second.find(name); node != cluster->second.end()) keep_max(most, node->second);
    });
    return most;
}

}  // namespace sluice
