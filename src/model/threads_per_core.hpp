// How many of Slurm's CPUs make one core. Where that is 2 or more, a job that keeps one thread of each core busy is
// using all that it has.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/job.hpp"

namespace sluice {

struct ThreadsPerCore {
    // Of a section of the configuration. An empty cluster or list stands for all.
    struct OfPartitions {
        std::string cluster;
        std::vector<std::string> partitions;
        std::int64_t threads = 1;

        template <class Archive>
        void serialize(Archive& archive) {
            archive(cluster, partitions, threads);
        }
    };
    using ByNode = std::map<std::string, std::int64_t, std::less<>>;

    // In the order in which they count. A node's figure is its CPUs over its cores, which is 1 where slurm.conf makes
    // a CPU of each core, whatever ThreadsPerCore says.
    std::vector<OfPartitions> of_sections;
    Maybe of_site;
    std::map<std::string, ByNode, std::less<>> by_cluster;  // from sinfo, under the names that sacct uses

    // The most that any of its nodes has; unknown if nothing tells.
    Maybe of(const Job& job) const { return of_sections.empty() && by_cluster.empty() ? of_site : look_up(job); }
    // True only if that is `threads` for every job.
    bool is_always(Maybe threads) const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(of_sections, of_site, by_cluster);
    }

private:
    Maybe look_up(const Job& job) const;
};

}  // namespace sluice
