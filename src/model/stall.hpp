// Whether a job's GPUs read busy but have stopped working, as in a hung collective. The job is compared only with its
// own earlier self. Tensor activity must have gone, and a second sign must agree: power, or the traffic that the cards
// saw.
#pragma once

#include <cstdint>

#include "model/profile.hpp"

namespace sluice {

constexpr std::int64_t usual_stall_s = 1800;

struct Stall {
    // The first of these that is true.
    enum class Verdict : std::uint8_t {
        unknown,  // it lacks tensor activity or a second sign, or its traffic bypasses the cards
        working,  // or idle, which is no stall either
        too_short,
        recovered_before,
        stalled,
    };

    Verdict verdict = Verdict::unknown;
    std::int64_t since_s = 0;  // at the latest
    std::int64_t until_s = 0;  // the end of the last bin with samples
    bool power_fell = false;
    bool traffic_stopped = false;

    std::int64_t length_s() const { return until_s - since_s; }
};

Stall find_stall(const JobProfile& profile, std::int64_t nodes, std::int64_t least_s);

}  // namespace sluice
