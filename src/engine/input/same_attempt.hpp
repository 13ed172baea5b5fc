// Tells which records under one job id are of the same attempt. As a rule those have the same time. But a spreadsheet
// drops the seconds or the whole time of day, and a dump may be read in the wrong zone, while a requeued job really has
// several attempts.
#pragma once

#include <span>
#include <vector>

#include "engine/input/work_plan.hpp"

namespace sluice {

// What is compared of a record.
struct AttemptTimes {
    static constexpr std::int32_t none = std::numeric_limits<std::int32_t>::min();

    std::int64_t time = 0;  // by which attempts are told apart
    // From `time`.
    std::int32_t start_s = none;
    std::int32_t end_s = none;
    std::uint8_t ending = 0;  // stands for the state of one that has ended
    bool may_rerun = false;
    bool has_only_dates = false;  // all its times are at midnight
    std::uint32_t dump = 0;
    std::int32_t elapsed_s = none;

    static AttemptTimes of(const Job& job, const IdentityRule& rule, const Zone& zone);

    bool lacks_seconds() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(time, start_s, end_s, ending, may_rerun, has_only_dates, dump, elapsed_s);
    }
};

// `records` are in ascending order, with one for each time. Gives for each the place of one that stands for its
// attempt.
std::vector<std::size_t> match_attempts(std::span<const AttemptTimes> records);

}  // namespace sluice
