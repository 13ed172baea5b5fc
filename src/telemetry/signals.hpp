// When a GPU's signals other than its utilization count as work.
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

}  // namespace sluice
