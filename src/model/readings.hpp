// What the two richer sources say about one job: its Jobstats summary, and the telemetry attributed to it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"

namespace sluice {

struct GpuReading {
    Maybe utilization_ppm;  // the mean over the run
    Maybe used_bytes;       // the peak
    Maybe total_bytes;
};

struct SummaryNode {
    std::string_view name;
    Maybe cores;
    Maybe cpu_ms;
    Maybe used_bytes;
    Maybe total_bytes;
    bool has_gpu_utilization = false;
    bool has_gpu_used_memory = false;
    bool has_gpu_total_memory = false;
};

struct Summary {
    std::vector<SummaryNode> nodes;
    std::vector<GpuReading> gpus;  // of all nodes
};

struct TelemetryReadings {
    std::vector<GpuReading> gpus;   // empty if the samples cover too little of the run
    std::int64_t coverage_ppm = 0;  // of the run times the job's GPUs
};

}  // namespace sluice
