// A row of `sluice telemetry`.
#pragma once

#include <cstdint>
#include <string>

#include "base/numbers.hpp"

namespace sluice {

struct GpuRow {
    std::string node;
    std::string gpu;
    std::int64_t samples = 0;
    std::int64_t dropped_samples = 0;
    Maybe mean_utilization_ppm;
    Maybe max_memory_bytes;
    Maybe first_epoch;
    Maybe last_epoch;
};

}  // namespace sluice
