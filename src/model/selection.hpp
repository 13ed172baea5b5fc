// Which jobs a run is about: the window, clusters and partitions, chosen as sacct chooses them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/filter.hpp"
#include "model/job.hpp"

namespace sluice {

struct Window {
    std::int64_t start = 0;
    std::int64_t end = 0;

    // When it became eligible, or the nearest to that which its record has.
    static Maybe first_moment_of(const Job& job) {
        if (job.never_eligible) return std::nullopt;
        return job.eligible ? job.eligible : job.submit ? job.submit : job.start ? job.start : job.end;
    }
    // A waiting job of which nothing tells when it was seen waits for ever.
    static Maybe last_moment_of(const Job& job) {
        constexpr std::int64_t for_ever = std::int64_t{1} << 52;
        if (job.waits() && !job.seen_until) return for_ever;
        return std::max({job.last_seen(), job.seen_until, first_moment_of(job)});
    }

    bool selects(const Job& job) const {
        const Maybe since = first_moment_of(job);
        return since && *since < end && last_moment_of(job) >= start;
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(start, end);
    }
};

struct Selection {
    std::optional<Window> window;         // none: the whole input
    std::vector<std::string> clusters;    // empty: all
    std::vector<std::string> partitions;  // empty: all; names before renaming
    std::map<std::string, std::string, std::less<>> partition_renamings;
    Filter filter = {};  // which `selects` leaves aside, since it may need measures

    bool in_window(const Job& job) const { return !window || window->selects(job); }
    bool in_clusters(const Job& job) const { return clusters.empty() || is_listed(clusters, job.cluster); }
    bool in_partitions(const Job& job) const { return partitions.empty() || lists_one_of(job.partition); }
    bool selects(const Job& job) const { return in_window(job) && in_clusters(job) && in_partitions(job); }
    // A pending job can wait in several partitions.
    bool lists_one_of(std::string_view partition_names) const;

    // Such as "partition gpu, user alice". It leaves out the window and the clusters.
    std::string describe_filters() const;

    Job renamed(Job job) const {
        const auto renaming = partition_renamings.find(job.partition);
        if (renaming != partition_renamings.end()) job.partition = renaming->second;
        return job;
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(window, clusters, partitions, partition_renamings, filter);
    }
};

}  // namespace sluice
