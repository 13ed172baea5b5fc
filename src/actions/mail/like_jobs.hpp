// Joins the alerts' remarks about one user into groups of like jobs. A job is in one group, however many alerts flag
// it, so it gets one request, and each of its unused hours counts once.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/remark.hpp"

namespace sluice {

// GPU-hours, CPU-hours and GB-hours, in the order of Remark::Topic.
using UnusedHours = std::array<double, 3>;

// In CPU-hours, only to put hours of different kinds in order.
double weight_of(const UnusedHours& hours);

// They share a cluster, account, partition and, but for its digits, a name. If there is a request, also a size.
struct LikeJobs {
    struct Fault {
        const Remark* remark;
        JobRefs jobs;  // the remark's own copies
        double weight = 0;
    };

    JobRefs jobs;               // in sacct's order
    std::vector<Fault> faults;  // the weightiest first, and none that only repeats another
    UnusedHours unused{};
    std::vector<std::string> sbatch;  // enough for each of `jobs`
    double weight = 0;

    const std::string& account() const { return jobs.front()->account; }
    bool has_one_size() const;
    std::int64_t count_in_state(std::string_view state) const {
        return std::ranges::count(jobs, state, &KeptJob::state);
    }
};

// The one with most to gain comes first. They point into the remarks.
std::vector<LikeJobs> group_like_jobs(std::vector<const Remark*> remarks);

}  // namespace sluice
