#include "telemetry/reduce/clock_fit.hpp"

#include <cstdlib>
#include <tuple>

namespace sluice {
namespace {

constexpr std::int64_t most_zone_steps = 80;
constexpr std::int64_t least_outside_ms = 600'000;
constexpr std::size_t few_spans = 4;
// Work may begin this long after its job does, and end this long before.
constexpr std::int64_t idle_edge_ms = 900'000;
// Clocks that agree differ by less.
constexpr std::int64_t clock_slack_ms = 60'000;

std::int64_t lead_ms_of(std::size_t shift) {
    return (static_cast<std::int64_t>(shift) - most_zone_steps) * zone_step_s * 1000;
}

std::vector<Interval> united(std::vector<Interval> spans) {
    std::sort(spans.begin(), spans.end(), [](Interval a, Interval b) { return a.from_ms < b.from_ms; });
    std::vector<Interval> result;
    for (const Interval span : spans) {
        if (result.empty() || span.from_ms > result.back().until_ms) result.push_back(span);
        result.back().widen(span);
    }
    return result;
}

class HeldTime {
public:
    explicit HeldTime(std::vector<Interval> jobs) {
        for (Interval& job : jobs) {
            starts_.push_back(job.from_ms);
            ends_.push_back(job.until_ms);
            job = {job.from_ms - clock_slack_ms, job.until_ms + clock_slack_ms};
        }
        std::sort(starts_.begin(), starts_.end());
        std::sort(ends_.begin(), ends_.end());
        held_ = united(std::move(jobs));
    }

    Interval reach() const { return {held_.front().from_ms, held_.back().until_ms}; }

    std::int64_t outside_ms(Interval work) const {
        std::int64_t ms = work.length_ms();
        auto job = std::partition_point(held_.begin(), held_.end(),
                                        [&](Interval each) { return each.until_ms <= work.from_ms; });
        for (; job != held_.end() && job->from_ms < work.until_ms; ++job) ms -= work.within(*job).length_ms();
        return ms;
    }

    std::int64_t edges(Interval work) const {
        return count_one(starts_, work.from_ms - idle_edge_ms, work.from_ms + clock_slack_ms) +
               count_one(ends_, work.until_ms - clock_slack_ms, work.until_ms + idle_edge_ms);
    }

private:
    static std::int64_t count_one(const std::vector<std::int64_t>& times, std::int64_t from_ms, std::int64_t until_ms) {
        const auto found = std::lower_bound(times.begin(), times.end(), from_ms);
        return found != times.end() && *found <= until_ms ? 1 : 0;
    }

    std::vector<std::int64_t> starts_, ends_;
    std::vector<Interval> held_;
};

}  // namespace

ClockFit::ClockFit(std::vector<Interval> work, const std::vector<Interval>& jobs, Interval known) {
    if (jobs.empty()) return;
    std::erase_if(work, [](Interval span) { return span.length_ms() == 0; });
    work = united(std::move(work));
    const HeldTime held{jobs};
    std::int64_t outside_ms = 0;
    for (const Interval span : work) {
        edges_ += held.edges(span);
        outside_ms += held.outside_ms(span.within(known));
    }
    // A file that holds little work can hold just one end of a job's, whose other end is in the next file.
    const bool may_be_part = work.size() <= few_spans && edges_ < 2 * std::ssize(work);
    if (outside_ms < least_outside_ms && !may_be_part) return;

    shifts_.resize(2 * most_zone_steps + 1);
    for (std::size_t index = 0; index < shifts_.size(); ++index) {
        const std::int64_t lead_ms = lead_ms_of(index);
        // Only the work of which the jobs can tell, both with the shift and without.
        Interval judged = held.reach();
        judged.widen(judged.moved(lead_ms));
        judged = judged.within(known).within(known.moved(lead_ms));
        for (const Interval span : work) {
            const Interval part = span.within(judged);
            if (part.length_ms() == 0) continue;
            shifts_[index].outside_before_ms += held.outside_ms(part);
            shifts_[index].outside_after_ms += held.outside_ms(part.moved(-lead_ms));
            shifts_[index].edges += held.edges(span.moved(-lead_ms));
        }
    }
}

void ClockFit::add(const ClockFit& other) {
    edges_ += other.edges_;
    shifts_.resize(std::max(shifts_.size(), other.shifts_.size()));
    for (std::size_t index = 0; index < other.shifts_.size(); ++index) {
        shifts_[index].outside_before_ms += other.shifts_[index].outside_before_ms;
        shifts_[index].outside_after_ms += other.shifts_[index].outside_after_ms;
        shifts_[index].edges += other.shifts_[index].edges;
    }
}

Maybe ClockFit::lead_s() const {
    Maybe lead;
    std::tuple<std::int64_t, std::int64_t, bool, std::int64_t> best;
    for (std::size_t index = 0; index < shifts_.size(); ++index) {
        const Shift& shift = shifts_[index];
        const std::int64_t seconds = lead_ms_of(index) / 1000;
        if (std::abs(seconds) <= zone_step_s || shift.outside_before_ms < least_outside_ms ||
            10 * shift.outside_after_ms > shift.outside_before_ms ||
            shift.edges < std::max<std::int64_t>(2, edges_ + 1))
            continue;
        const std::tuple rank{shift.edges, -shift.outside_after_ms, seconds % 3600 == 0, -std::abs(seconds)};
        if (lead && rank <= best) continue;
        lead = seconds;
        best = rank;
    }
    return lead;
}

}  // namespace sluice
