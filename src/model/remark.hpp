// What an alert has to say to a user under one-letter-per-user. It can be said of any subset of its jobs, so that the
// letter can join the alerts job by job, and an account's contact reads of that account alone.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <algorithm>
#include <optional>
#include "model/kept_job.hpp"

namespace sluice {

using JobRefs = std::vector<const KeptJob*>;
using JobAmount = std::function<double(const KeptJob&)>;

inline double sum_over(const JobRefs& jobs, const JobAmount& amount) {
    double sum = 0;
    for (const KeptJob* job : jobs) sum += amount(*job);
    return sum;
}

inline double most_over(const JobRefs& jobs, const JobAmount& amount) {
    double most = 0;
    for (const KeptJob* job : jobs) most = std::max(most, amount(*job));
    return most;
}

// Its functions outlive the alert.
struct Remark {
    // The first three are resources that can be left unused.
    enum class Topic : std::uint8_t { gpus, cores, memory, time, nodes, lost_work };

    Topic topic = Topic::gpus;
    int vagueness = 0;        // of two that say the same of the same jobs, the lower is told
    std::string change = {};  // such as "ask for fewer cores"
    std::string advice = {};  // whole sentences
    // A clause about some of `jobs`.
    std::function<std::string(const JobRefs&)> fact = {};
    // Unused GPU-hours, CPU-hours or GB-hours, by the topic; of lost work, CPU-hours.
    JobAmount hours = [](const KeptJob&) { return 0.0; };
    // For an alert that judges a user's jobs as a whole: whether these are among the ones at fault.
    std::function<bool(const JobRefs&)> applies = [](const JobRefs&) { return true; };
    JobAmount least_nodes = {};               // if the change is to pack a job onto these
    std::optional<double> most_per_gpu = {};  // the limit that it complains of: cores or GiB, by the topic
    std::vector<KeptJob> jobs = {};

    // In place of `jobs` and the functions, for what is not about a job's request.
    std::string statement = {};
    std::vector<std::string> commands = {};
    double gpu_hours = 0;
};

}  // namespace sluice
