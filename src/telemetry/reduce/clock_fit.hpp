// Whether a node's log keeps Slurm's time, judged by how its GPUs' work lines up with its jobs.
//
// Work outside of jobs proves nothing alone, since pods and jobs that the input lacks do work too. A log counts as
// shifted only if one shift of a zone's size puts nearly all of that work inside jobs, and makes it begin and end with
// them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "base/numbers.hpp"

namespace sluice {

struct Interval {
    std::int64_t from_ms = 0;
    std::int64_t until_ms = 0;

    std::int64_t length_ms() const { return std::max<std::int64_t>(0, until_ms - from_ms); }
    Interval within(Interval other) const {
        return {std::max(from_ms, other.from_ms), std::min(until_ms, other.until_ms)};
    }
    Interval moved(std::int64_t ms) const { return {from_ms + ms, until_ms + ms}; }
    void widen(Interval other) { *this = {std::min(from_ms, other.from_ms), std::max(until_ms, other.until_ms)}; }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(from_ms, until_ms);
    }
};

constexpr Interval all_time{std::numeric_limits<std::int64_t>::min() / 4, std::numeric_limits<std::int64_t>::max() / 4};

// Zones differ by multiples of this.
constexpr std::int64_t zone_step_s = 900;

// The fits of a node's files add up.
class ClockFit {
public:
    ClockFit() = default;
    // `work` is when any of the node's GPUs worked, and `jobs` are its GPU jobs, all of them as far as `known` reaches.
    ClockFit(std::vector<Interval> work, const std::vector<Interval>& jobs, Interval known);

    void add(const ClockFit& other);
    // How far the log's times are ahead of Slurm's. Unknown unless that is shown.
    Maybe lead_s() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(edges_, shifts_);
    }

private:
    struct Shift {
        std::int64_t outside_before_ms = 0;  // work outside of jobs, as the log has it
        std::int64_t outside_after_ms = 0;
        std::int64_t edges = 0;  // starts and ends of jobs at which work then starts or ends

        template <class Archive>
        void serialize(Archive& archive) {
            archive(outside_before_ms, outside_after_ms, edges);
        }
    };

    std::int64_t edges_ = 0;     // without a shift
    std::vector<Shift> shifts_;  // empty if the jobs account for the work
};

}  // namespace sluice
