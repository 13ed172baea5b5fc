// When a GPU's signals other than its utilization count as work, and when a gap between samples counts as covered.
#pragma once

#include <cstdint>

#include "model/job.hpp"

namespace sluice {

// Of the engine, the SMs, the tensor cores, the encoder or the decoder. The profiling counters of an idle GPU read a
// little above 0.
constexpr std::int64_t least_activity_ppm = percent_ppm;

// Whether another signal shows so much more work than the utilization that this cannot be believed. The three are in
// one unit.
constexpr bool is_contradicted(Wide utilized, Wide other_work, Wide whole) {
    return 100 * other_work >= whole && other_work > 5 * utilized;
}

// The engine's activity stands in for a utilization that is missing, or that it contradicts. Each is given as the sum
// of its samples, in parts per million, and their number.
constexpr bool engine_stands_in(std::int64_t utilized_sum, std::int64_t utilized_samples, std::int64_t engine_sum,
                                std::int64_t engine_samples) {
    return utilized_samples == 0 || (engine_samples > 0 && is_contradicted(utilized_sum / utilized_samples,
                                                                           engine_sum / engine_samples, full_ppm));
}

// The time between two samples that counts as covered: all of a short gap, and none of a long one.
constexpr std::int64_t bridged_ms(std::int64_t gap_ms, std::int64_t max_gap_ms) {
    return gap_ms > 0 && gap_ms <= max_gap_ms ? gap_ms : 0;
}

}  // namespace sluice
