#include "model/selection.hpp"

#include <algorithm>

namespace sluice {

bool Window::selects(const Job& job) const {
    const Maybe since = job.eligible ? job.eligible : job.submit ? job.submit : job.start ? job.start : job.end;
    if (job.never_eligible || !since || *since >= end) return false;
    return job.state.phase != Phase::ended || job.last_seen().value_or(*since) >= start;
}

bool Selection::in_clusters(const Job& job) const {
    return clusters.empty() || is_listed(clusters, job.cluster);
}

bool Selection::in_partitions(const Job& job) const {
    if (partitions.empty()) return true;
    // A pending job can wait in several partitions.
    for (std::string_view rest = job.partition; !rest.empty();) {
        if (is_listed(partitions, take_until(rest, ','))) return true;
    }
    return false;
}

void Selection::rename_partition(Job& job) const {
    const auto renaming = partition_renamings.find(job.partition);
    if (renaming != partition_renamings.end()) job.partition = renaming->second;
}

std::int64_t Selection::counted_s(const Job& job) const {
    const std::int64_t elapsed_s = job.elapsed_s.value_or(0);
    if (!strict_start || !window || !job.start) return elapsed_s;
    return std::clamp<std::int64_t>(elapsed_s - (window->start - *job.start), 0, elapsed_s);
}

}  // namespace sluice
