// A call to one of Slurm's programs that does what its arguments say, whatever the caller's environment.
#pragma once

#include "base/process.hpp"

namespace sluice {

// Slurm's programs read further options from variables: SCANCEL_BATCH changes what is signalled, and SINFO_PARTITION
// hides nodes. SLURM_CONF and the like, which say where the site is, are passed on.
inline Command slurm_command(std::vector<std::string> arguments, std::int64_t timeout_s) {
    return {std::move(arguments),
            {"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"},
            timeout_s,
            {"SACCT_", "SCANCEL_", "SCONTROL_", "SINFO_", "SQUEUE_", "SLURM_CLUSTERS=", "SLURM_JSON=", "SLURM_YAML="}};
}

}  // namespace sluice
