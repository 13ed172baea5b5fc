// How many CPUs this process can keep busy.
#pragma once

#include <string>

#include "base/numbers.hpp"

namespace sluice {

// The tightest CPU quota on this process's cgroup or one above it, in whole CPUs and rounded up. Both versions of
// cgroups count. `root` is the folder that holds proc/ and sys/.
Maybe cpu_quota(const std::string& root = "/");

// The CPUs of the affinity mask, or the quota if that is less.
std::int64_t usable_cpus();

}  // namespace sluice
