#include "ranks/usable_cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/text.hpp"

namespace sluice {
namespace {

// Nothing if the cgroup has no such files, or they say "max" or -1.
Maybe quota_of_cgroup(const std::filesystem::path& folder) {
    std::int64_t quota_us = 0;
    std::int64_t period_us = 0;
    if (!(std::ifstream{folder / "cpu.max"} >> quota_us >> period_us)) {
        std::ifstream{folder / "cpu.cfs_quota_us"} >> quota_us;
        if (quota_us > 0) std::ifstream{folder / "cpu.cfs_period_us"} >> period_us;
    }
    return quota_us > 0 && period_us > 0 ? Maybe{(quota_us - 1) / period_us + 1} : std::nullopt;
}

}  // namespace

Maybe cpu_quota(const std::string& root) {
    const std::filesystem::path top{root};
    Maybe quota;
    std::ifstream memberships{top / "proc/self/cgroup"};
    for (std::string line; std::getline(memberships, line);) {
        // As in "0::/user.slice" for version 2, and "4:cpu,cpuacct:/user.slice" for version 1.
        std::string_view rest = line;
        take_until(rest, ':');
        const std::string_view controllers = take_until(rest, ':');
        if (!controllers.empty() && !is_listed(comma_list(controllers), "cpu")) continue;
        // A container sees its own cgroup at the top of the mount, whatever the path says.
        std::filesystem::path folder = top / "sys/fs/cgroup" / controllers;
        keep_min(quota, quota_of_cgroup(folder));
        for (const std::filesystem::path& name : std::filesystem::path{rest}.relative_path())
            keep_min(quota, quota_of_cgroup(folder /= name));
    }
    return quota;
}

std::int64_t usable_cpus() {
    cpu_set_t mask{};
    // The call fails on a machine with more CPUs than the mask has bits.
    const std::int64_t cpus = ::sched_getaffinity(0, sizeof mask, &mask) == 0
                                  ? std::int64_t{CPU_COUNT(&mask)}
                                  : std::int64_t{std::thread::hardware_concurrency()};
    return std::max<std::int64_t>(1, std::min(cpus, cpu_quota().value_or(cpus)));
}

}  // namespace sluice
