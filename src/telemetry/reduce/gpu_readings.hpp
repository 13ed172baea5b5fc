// Puts the sums of a job's GPUs together, and decides whether they can bear a verdict on it.
#pragma once

#include <span>
#include <string_view>

#include "model/job.hpp"
#include "model/readings.hpp"
#include "telemetry/records.hpp"

namespace sluice {

// One job's samples of one series in one file.
struct GpuSums {
    const SeriesSums* series = nullptr;
    const JobSums* sums = nullptr;
    std::string_view identity = {};  // the same for one GPU in every format; add_gpu_readings fills it in
};

// `entries` are all of this job's, by node, and are reordered. `by_node`: samples without a label are the job's too.
// Fills `gpus` and `watches`, or gives the reason in `gpu_unmeasured`.
void add_gpu_readings(const Job& job, std::span<GpuSums> entries, bool by_node, const TelemetrySettings& settings,
                      TelemetryReadings& readings);

}  // namespace sluice
