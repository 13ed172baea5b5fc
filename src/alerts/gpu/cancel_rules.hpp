// The timing keys of a section of --cancel-zero-gpu-jobs, checked, and the figures of the jobs that it keeps.
#pragma once

#include <cstdint>

#include "base/numbers.hpp"
#include "config/section.hpp"

namespace sluice {

// In seconds of a job's elapsed time.
struct CancelRules {
    explicit CancelRules(const Section& section);

    std::int64_t period_s;
    // The fixed window is on if `cancel_s` is set, and the sliding one if both of its own are.
    Maybe first_warning_s, second_warning_s, cancel_s;
    Maybe sliding_warning_s, sliding_cancel_s;
    std::int64_t recheck_s = 0;  // of a job that the sliding window found busy
    std::int64_t asking_s = 0;   // how long Prometheus may take
    double least_busy_share;
    std::vector<std::string> warnings;  // of keys that have no effect, as in JDS

    bool is_idle(std::int64_t gpus, std::int64_t idle_gpus) const {
        return static_cast<double>(gpus - idle_gpus) / static_cast<double>(gpus) < least_busy_share;
    }
};

// A suspect's figures are how many of its GPUs the telemetry shows idle over these spans, or -1 if it cannot tell.
enum Lookback : std::uint8_t { whole_run, sliding_warning_span, sliding_cancel_span };

}  // namespace sluice
