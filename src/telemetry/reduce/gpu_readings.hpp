// Puts the sums of a job's GPUs together, and decides whether they can bear a verdict on it.
#pragma once

#include <span>
#include <vector>

#include "model/job.hpp"
#include "model/readings.hpp"
#include "telemetry/reduce/job_sums.hpp"

namespace sluice {

// The sums behind one GPU's reading.
struct GpuSources {
    const SeriesKey* key = nullptr;
    const SignalSums* utilization = nullptr;  // or what stands in for it
    const SampleSums* chosen = nullptr;       // which has that
    std::vector<const SampleSums*> all = {};  // of every format
};

// `gpus` are all of this job's, compacted. `by_node`: samples without a label are the job's too. Fills `gpus` and
// `watches` of `readings`, or gives the reason in `gpu_unmeasured`. The result has the GPUs with a utilization.
std::vector<GpuSources> add_gpu_readings(const Job& job, std::span<const GpuSums> gpus, bool by_node,
                                         const TelemetrySettings& settings, TelemetryReadings& readings);

}  // namespace sluice
