// A section that names several clusters, or "*", is one section for each cluster, all under its name.
#pragma once

#include <string>
#include <vector>

#include "alerts/kind.hpp"

namespace sluice {

// One for each cluster that is named. "*" gives one without a cluster, which the run splits once it has seen the jobs.
std::vector<AlertSection> split_by_named_clusters(const AlertSection& alert);

// True if it had "*" for its cluster.
bool is_for_each_cluster(const AlertSection& alert);
bool waits_for_clusters(const AlertSection& alert);

// What ran in one partition.
struct PartitionJobs {
    std::string cluster;
    std::string partition;
    std::int64_t jobs = 0;
    std::int64_t gpu_jobs = 0;
    std::int64_t with_cpu_use = 0;  // these only if they were asked for
    std::int64_t with_memory_use = 0;
    std::int64_t with_gpu_use = 0;
};

// The section that counts those, and what it found.
AlertSection partition_survey(bool counts_measures);
std::vector<PartitionJobs> surveyed_partitions(const Finding& finding);

// Splits those that wait, by the clusters that have jobs in their partitions. One that has none anywhere stays.
std::vector<AlertSection> split_by_found_clusters(const std::vector<AlertSection>& alerts,
                                                  const std::vector<PartitionJobs>& found);

}  // namespace sluice
