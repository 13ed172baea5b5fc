// Which jobs a run is about: the window, clusters and partitions, chosen as sacct chooses them.
#pragma once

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

    // Eligible before the end, and not finished before the start.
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
    bool in_clusters(const Job& job) const;
    bool in_partitions(const Job& job) const;
    void rename_partition(Job& job) const;
    // The part of the run that counts: all of it, or with `strict_start` what follows the window's start.
    std::int64_t counted_s(const Job& job) const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(window, strict_start, clusters, partitions, partition_renamings);
    }
};

}  // namespace sluice
