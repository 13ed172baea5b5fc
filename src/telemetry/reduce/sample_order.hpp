// The order in time of one measure's samples in one file. A sample that is not later than the last is dropped, so one
// whose time stamp is too late would hide all that follow it. This finds such samples.
#pragma once

#include <cstdint>
#include <optional>

#include "telemetry/records.hpp"

namespace sluice {

// Samples that jumped ahead of `after_ms`, from where the log then went on.
struct StraySamples {
    std::int64_t after_ms = no_time;
    Interval span;

    bool holds(std::int64_t last_ms, std::int64_t time_ms) const {
        return last_ms <= after_ms && span.from_ms <= time_ms && time_ms <= span.until_ms;
    }
};

class SampleOrder {
public:
    std::int64_t first_ms() const { return first_ms_; }
    std::int64_t last_ms() const { return last_ms_; }

    // At a file's ends, no later sample can show that a time stamp is wrong.
    std::int64_t sure_first_ms() const { return count_ > 2 ? sure_first_ms_ : first_ms_; }
    std::int64_t sure_last_ms() const {
        const std::int64_t since_gap = count_ - count_at_gap_;
        return since_gap <= most_apart && 2 * since_gap < count_at_gap_ && gap_.from_ms != no_time ? gap_.from_ms
                                                                                                   : last_ms_;
    }

    // `time_ms` is later than the last.
    void add(std::int64_t time_ms, std::int64_t max_gap_ms) {
        if (count_ == 0) first_ms_ = sure_first_ms_ = time_ms;
        if (time_ms - last_ms_ > max_gap_ms) {
            if (count_ == 1) sure_first_ms_ = time_ms;
            gap_ = {last_ms_, time_ms};
            count_at_gap_ = count_;
        }
        add_unbroken(1, time_ms);
    }

    void add_unbroken(std::int64_t samples, std::int64_t until_ms) {
        count_ += samples;
        last_ms_ = until_ms;
        count_in_gap_ = 0;
        last_in_gap_ms_ = no_time;
    }

    // Once more samples fill the last gap than came after it, those were strays, and the order goes on from here.
    std::optional<StraySamples> add_late(std::int64_t time_ms) {
        if (time_ms <= std::max(gap_.from_ms, last_in_gap_ms_) || time_ms >= gap_.until_ms) return std::nullopt;
        last_in_gap_ms_ = time_ms;
        if (++count_in_gap_ <= count_ - count_at_gap_) return std::nullopt;
        const StraySamples strays{gap_.from_ms, {gap_.until_ms, last_ms_}};
        gap_ = {no_time, no_time};
        add_unbroken(0, time_ms);
        return strays;
    }

private:
    static constexpr std::int64_t most_apart = 5;

    std::int64_t first_ms_ = no_time;
    std::int64_t sure_first_ms_ = no_time;
    std::int64_t last_ms_ = no_time;
    std::int64_t count_ = 0;
    Interval gap_{no_time, no_time};  // the last one
    std::int64_t count_at_gap_ = 0;
    std::int64_t count_in_gap_ = 0;
    std::int64_t last_in_gap_ms_ = no_time;
};

}  // namespace sluice
