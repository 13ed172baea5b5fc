// When one source of a job's use shows so much more work than another that the other cannot be right.
#pragma once

#include <cstdint>

#include "model/measured_job.hpp"

namespace sluice {

// So much more that the source of `use` must have missed most of the job.
inline bool is_far_more(std::int64_t other_ms, const TimeUse& use, std::int64_t elapsed_s) {
    return other_ms - use.used_ms > use.used_ms + use.units * elapsed_s * 5 + 1000;
}

// Sources sample at different moments, so they may differ by a tenth of the allocation.
inline bool contradicts(std::int64_t other_ms, const TimeUse& use, std::int64_t elapsed_s) {
    return is_far_more(other_ms, use, elapsed_s) || other_ms - use.used_ms > use.units * elapsed_s * 100 + 1000;
}

}  // namespace sluice
