// What a job's own accounting record can be believed about. Slurm writes 0 wherever it did not look.
#pragma once

#include "model/measured_job.hpp"

namespace sluice {

// Why the figures of its steps are not those of the whole job, if so.
Unmeasured doubt_about_steps(const Job& job);

// The same for the peaks of memory and GPU use, which Slurm takes from samples.
Unmeasured doubt_about_peaks(const Job& job);

Evidence<TimeUse> accounted_cpu(const Job& job);
Evidence<MemoryUse> accounted_memory(const Job& job);

// Up to twice the allocation is real: both threads of each core, and Elapsed is in whole seconds.
inline bool is_too_much(std::int64_t cpu_ms, const Job& job) {
    return cpu_ms / 2 > *job.cores * (*job.elapsed_s + 1) * 1000;
}

}  // namespace sluice
