// Which jobs a run is about: the window, clusters and partitions, chosen as sacct chooses them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/job.hpp"

namespace sluice {

struct Window {
    std::int64_t start = 0;
    std::int64_t end = 0;

    // Eligible before the end, and still seen at the start.
    bool selects(const Job& job) const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(start, end);
    }
};

struct Selection {
    std::optional<Window> window;  // none: the whole input
    bool strict_start = false;
    std::vector<std::string> clusters;    // empty: all
    std::vector<std::string> partitions;  // empty: all; names before renaming
    std::map<std::string, std::string, std::less<>> partition_renamings;

    bool in_window(const Job& job) const { return !window || window->selects(job); }
    bool in_clusters(const Job& job) const { return clusters.empty() || is_listed(clusters, job.cluster); }
    bool in_partitions(const Job& job) const { return partitions.empty() || lists_one_of(job.partition); }
    // A pending job can wait in several partitions.
    bool lists_one_of(std::string_view partition_names) const;

    void rename_partition(Job& job) const {
        const auto renaming = partition_renamings.find(job.partition);
        if (renaming != partition_renamings.end()) job.partition = renaming->second;
    }

    // The part of the run that counts: all of it, or with `strict_start` what follows the window's start.
    std::int64_t counted_s(const Job& job) const {
        const std::int64_t elapsed_s = job.elapsed_s.value_or(0);
        if (!strict_start || !window || !job.start) return elapsed_s;
        return std::clamp<std::int64_t>(elapsed_s - (window->start - *job.start), 0, elapsed_s);
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(window, strict_start, clusters, partitions, partition_renamings);
    }
};

}  // namespace sluice
