// The use of running steps, which accounting gets only when they end.
#pragma once

#include <map>
#include <set>
#include <string_view>

#include "base/file.hpp"
#include "model/job_details.hpp"

namespace sluice {

using LiveUses = std::map<std::int64_t, LiveUse>;  // by JobIDRaw

// Lines such as "7.batch|1024|cpu=00:01:00,mem=512". Others are passed over.
LiveUses parse_sstat(std::string_view text);

// Of the local cluster. Slurm answers only for the caller's own jobs, unless that is root. An Error if sstat fails.
LiveUses ask_sstat(const std::set<std::int64_t>& numbers, const Tick& tick);

}  // namespace sluice
