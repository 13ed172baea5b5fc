#include "engine/input/same_attempt.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "engine/input/census.hpp"
#include "telemetry/reduce/clock_fit.hpp"

namespace sluice {
namespace {

// A job with more attempts is started again and again by scrontab, and its attempts are alike but for whole hours.
constexpr std::size_t most_attempts_matched = 64;

// A requeued or resized job is submitted anew at the moment when its last attempt ends.
bool follows(const AttemptTimes& later, const AttemptTimes& earlier) {
    return earlier.end_s != AttemptTimes::none && std::abs(later.time - (earlier.time + earlier.end_s)) <= 2;
}

bool is_copy(const AttemptTimes& later, const AttemptTimes& earlier) {
    const std::int64_t apart_s = later.time - earlier.time;
    if (earlier.time == 0 || apart_s > most_zone_shift_s) return false;
    // Without seconds, two attempts in one dump can be alike by chance.
    if (later.dump == earlier.dump && later.lacks_seconds() && earlier.lacks_seconds()) return false;
    // An attempt that was cut short may be followed by another, which need not have ended yet.
    if (later.ending != earlier.ending && earlier.ending != 0 && (later.ending != 0 || earlier.may_rerun)) return false;
    const std::int64_t shift_s = (apart_s + zone_step_s / 2) / zone_step_s * zone_step_s;
    const std::int64_t slack_s = later.lacks_seconds() != earlier.lacks_seconds() ? 59 : 0;
    const auto agree = [&](std::int64_t a, std::int64_t b) {
        return a == AttemptTimes::none || b == AttemptTimes::none || std::abs(apart_s + a - b - shift_s) <= slack_s;
    };
    return agree(0, 0) && agree(later.start_s, earlier.start_s) && agree(later.end_s, earlier.end_s);
}

// Whether `dates` is `timed`, saved again without the time of day.
bool is_copy_by_dates(const AttemptTimes& dates, const AttemptTimes& timed) {
    if (timed.has_only_dates || dates.dump == timed.dump || follows(timed, dates)) return false;
    const auto is_on_the_day = [&](std::int64_t date_s, std::int64_t time_s) {
        const std::int64_t after_s = timed.time + time_s - (dates.time + date_s);
        // A day has 25 hours when clocks go back.
        return date_s == AttemptTimes::none || time_s == AttemptTimes::none ||
               (after_s >= 0 && after_s < day_s + hour_s);
    };
    if (!is_on_the_day(0, 0) || !is_on_the_day(dates.start_s, timed.start_s) ||
        !is_on_the_day(dates.end_s, timed.end_s))
        return false;
    if (dates.ending == 0 || timed.ending == 0) return !dates.may_rerun;
    const bool is_elapsed_from_dates = dates.elapsed_s == std::int64_t{dates.end_s} - dates.start_s;
    return dates.ending == timed.ending && (dates.elapsed_s == timed.elapsed_s || is_elapsed_from_dates);
}

// Such a record joins only one attempt, since a job may have had several that are alike on its day.
void match_by_dates(std::span<const AttemptTimes> records, std::vector<std::size_t>& attempts) {
    for (std::size_t dates = 0; dates < records.size(); ++dates) {
        if (!records[dates].has_only_dates || std::ranges::count(attempts, attempts[dates]) > 1) continue;
        const auto timed = std::ranges::find_if(
            records, [&](const AttemptTimes& each) { return is_copy_by_dates(records[dates], each); });
        if (timed != records.end()) attempts[dates] = attempts[static_cast<std::size_t>(timed - records.begin())];
    }
}

}  // namespace

AttemptTimes AttemptTimes::of(const Job& job, const IdentityRule& rule, const Zone& zone) {
    const std::int64_t time = rule.time_of(job);
    const auto since = [&](Maybe other) {
        return other && std::abs(*other - time) <= max_elapsed_s ? static_cast<std::int32_t>(*other - time) : none;
    };
    // A pending job's Start is a forecast.
    AttemptTimes times{time, job.state.phase == Phase::pending ? none : since(job.start)};
    times.dump = static_cast<std::uint32_t>(job.dump_id.value_or(0));
    times.has_only_dates =
        time != 0 && std::ranges::all_of(std::array{job.submit, job.start, job.end}, [&](Maybe each) {
            return !each || (*each % zone_step_s == 0 && zone.to_wall(*each) % day_s == 0);
        });
    times.elapsed_s = static_cast<std::int32_t>(job.elapsed_s.value_or(none));
    if (job.state.phase != Phase::ended) return times;
    times.end_s = since(job.end);
    times.ending =
        static_cast<std::uint8_t>(1 + std::accumulate(job.state.name.begin(), job.state.name.end(), 0U) % 255);
    times.may_rerun = job.may_have_rerun();
    return times;
}

bool AttemptTimes::lacks_seconds() const {
    return time % 60 == 0 && (start_s == none || start_s % 60 == 0) && (end_s == none || end_s % 60 == 0);
}

std::vector<std::size_t> match_attempts(std::span<const AttemptTimes> records) {
    std::vector<std::size_t> attempts(records.size());
    std::iota(attempts.begin(), attempts.end(), std::size_t{0});
    if (records.size() > most_attempts_matched) return attempts;
    // Records that follow one another are different attempts, however alike.
    std::vector<std::size_t> chains = attempts;
    for (std::size_t later = 1; later < records.size(); ++later) {
        for (std::size_t earlier = 0; earlier < later; ++earlier) {
            if (follows(records[later], records[earlier])) chains[later] = chains[earlier];
        }
        for (std::size_t earlier = 0; earlier < later && attempts[later] == later; ++earlier) {
            if (chains[later] != chains[earlier] && is_copy(records[later], records[earlier]))
                attempts[later] = attempts[earlier];
        }
    }
    match_by_dates(records, attempts);
    return attempts;
}

}  // namespace sluice
