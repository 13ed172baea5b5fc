// The HDF5 profiles that Slurm writes for jobs run with --profile=task: a step's file, or sh5util's merged one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/numbers.hpp"

namespace sluice {

// More rows than a task sampled each second for a year.
constexpr std::uint64_t max_profile_rows = 40'000'000;

// One step on one node, over all its tasks. The figures are unknown if it ended before its first sample.
struct ProfiledStep {
    std::string step;
    std::string node;
    std::int64_t samples = 0;
    Maybe first_s;
    Maybe last_s;
    std::int64_t period_s = 0;
    Maybe cpu_ms;
    Maybe peak_bytes;  // the sum of the tasks' peaks
    std::int64_t gpu_busy_ms = 0;
    Maybe gpu_peak_bytes;
};

struct Profile {
    std::string job;  // JobIDRaw, which only the file's name holds
    std::vector<ProfiledStep> steps;
};

Profile read_profile(const std::string& path, const std::string& name);

}  // namespace sluice
