// Makes a job's profile from its sums, and decides what the samples prove about its idle head and tail.
#pragma once

#include <span>
#include <vector>

#include "model/job.hpp"
#include "model/profile.hpp"
#include "telemetry/reduce/gpu_readings.hpp"

namespace sluice {

BinGrid grid_of(const Job& job);

// `gpus` are all that the job had, and `nodes` are compacted.
JobProfile make_profile(const Job& job, std::vector<GpuSources> gpus, std::span<const NodeSums> nodes,
                        const TelemetrySettings& settings);

}  // namespace sluice
