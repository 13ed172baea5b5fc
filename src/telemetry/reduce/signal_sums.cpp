#include "telemetry/reduce/signal_sums.hpp"

#include <algorithm>
#include <tuple>
#include <utility>
#include "telemetry/signals.hpp"

namespace sluice {
namespace {

constexpr std::size_t most_sample_spans = 32;

std::int64_t earlier_of(std::int64_t a_ms, std::int64_t b_ms) {
    return a_ms == no_time || b_ms == no_time ? std::max(a_ms, b_ms) : std::min(a_ms, b_ms);
}

void join_spans(SampleSpan& span, const SampleSpan& later, std::int64_t max_gap_ms) {
    const std::int64_t gap_ms = later.first_ms - span.last_ms;
    span.last_ms = std::max(span.last_ms, later.last_ms);
    span.missing_ms =
        std::min(span.missing_ms + later.missing_ms + (gap_ms > max_gap_ms ? gap_ms : 0), span.last_ms - span.first_ms);
}

// Spans stay apart while there is room for a sample between them, since a later log may hold it.
void compact_spans(SignalSums& sums, std::int64_t max_gap_ms) {
    std::vector<SampleSpan>& spans = sums.spans;
    if (spans.size() < 2) return;
    std::ranges::sort(spans, {}, [](SampleSpan each) {
        return std::tuple{each.first_ms, each.last_ms, each.missing_ms};
    });
    std::int64_t sampled_ms = 0;
    for (const SampleSpan& span : spans) sampled_ms += span.last_ms - span.first_ms - span.missing_ms;
    const std::int64_t period_ms = sampled_ms / std::max<std::int64_t>(1, sums.samples - std::ssize(spans));
    const std::int64_t near_ms = std::min(period_ms + period_ms / 2, max_gap_ms);
    auto kept = spans.begin();
    for (auto next = kept + 1; next != spans.end(); ++next) {
        const std::int64_t gap_ms = next->first_ms - kept->last_ms;
        if (gap_ms <= 0 || (gap_ms <= near_ms && kept->missing_ms + next->missing_ms == 0)) {
            join_spans(*kept, *next, max_gap_ms);
        } else {
            *++kept = *next;
        }
    }
    spans.erase(kept + 1, spans.end());
    sums.limit_spans(max_gap_ms);
}

void keep_one_span(std::vector<SampleSpan>& spans) {
    for (; spans.size() > 1; spans.pop_back()) {
        spans.front().first_ms = std::min(spans.front().first_ms, spans.back().first_ms);
        spans.front().last_ms = std::max(spans.front().last_ms, spans.back().last_ms);
    }
}

}  // namespace

SpanAnswer look_up(const std::vector<SampleSpan>& spans, std::int64_t time_ms) {
    const auto span = std::ranges::partition_point(spans, [&](SampleSpan each) { return each.last_ms < time_ms; });
    if (span == spans.end()) return {};
    return span->first_ms <= time_ms ? SpanAnswer{true, span->last_ms + 1} : SpanAnswer{false, span->first_ms};
}

void SignalSums::note_busy(std::int64_t count, std::int64_t first_ms, std::int64_t last_ms) {
    busy_samples += count;
    first_busy_ms = earlier_of(first_busy_ms, first_ms);
    last_busy_ms = std::max(last_busy_ms, last_ms);
}

void SignalSums::forget_work() {
    busy_samples = 0;
    first_busy_ms = last_busy_ms = no_time;
    for (SumBins* each : {&bins.whole, &bins.recent}) {
        for (SumBin& bin : each->bins) bin.work = 0;
    }
}

// The first and the last span stay as they are, since the idle head and tail rest on them.
void SignalSums::limit_spans(std::int64_t max_gap_ms) {
    while (spans.size() > most_sample_spans) {
        const auto gap_after = [](auto span) { return span[1].first_ms - span->last_ms; };
        auto nearest = spans.begin() + 1;
        for (auto span = nearest; span != spans.end() - 2; ++span) {
            if (gap_after(span) < gap_after(nearest)) nearest = span;
        }
        join_spans(*nearest, nearest[1], max_gap_ms);
        spans.erase(nearest + 1);
    }
}

std::int64_t SignalSums::covered_ms(std::int64_t max_gap_ms) const {
    return spans.empty() ? 0 : covered_ms({spans.front().first_ms, spans.back().last_ms}, max_gap_ms);
}

std::int64_t SignalSums::covered_ms(Interval run, std::int64_t max_gap_ms) const {
    if (spans.empty()) return 0;
    std::int64_t sum_ms = 0;
    std::int64_t reached_ms = run.from_ms;
    for (const SampleSpan& span : spans) {
        sum_ms += bridged_ms(span.first_ms - reached_ms, max_gap_ms) + span.last_ms - span.first_ms - span.missing_ms;
        reached_ms = span.last_ms;
    }
    return sum_ms + bridged_ms(run.until_ms - reached_ms, max_gap_ms);
}

std::int64_t SignalSums::unbroken_until_ms(Interval run, std::int64_t max_gap_ms) const {
    std::int64_t reached_ms = run.from_ms;
    for (const SampleSpan& span : spans) {
        if (span.first_ms - reached_ms > max_gap_ms) return reached_ms;
        if (span.missing_ms > 0) return span.first_ms;
        reached_ms = span.last_ms;
    }
    return run.until_ms - reached_ms <= max_gap_ms ? run.until_ms : reached_ms;
}

std::int64_t SignalSums::unbroken_since_ms(Interval run, std::int64_t max_gap_ms) const {
    std::int64_t since_ms = run.from_ms;
    std::int64_t reached_ms = run.from_ms;
    for (const SampleSpan& span : spans) {
        if (span.first_ms - reached_ms > max_gap_ms) since_ms = span.first_ms;
        if (span.missing_ms > 0) since_ms = span.last_ms;
        reached_ms = span.last_ms;
    }
    return since_ms;
}

std::int64_t SampleSums::samples() const {
    std::int64_t sum = 0;
    for (const SignalSums& signal : signals) sum += signal.samples;
    return sum;
}

bool SampleSums::overlaps(const SampleSums& other) const {
    for (const GpuSignal signal : gpu_signals) {
        for (const SampleSpan& span : other[signal].spans) {
            const SpanAnswer answer = has_counted(signal, span.first_ms);
            if (answer.is_inside || (signal != GpuSignal::activity && answer.until_ms <= span.last_ms)) return true;
        }
    }
    return false;
}

SpanAnswer SampleSums::has_counted(GpuSignal signal, std::int64_t time_ms) const {
    SpanAnswer answer = look_up((*this)[signal].spans, time_ms);
    if (signal != GpuSignal::activity || !answer.is_inside) return answer;
    // Its one span says nothing of the logs that are missing within it, but those of the other signals do.
    bool has_others = false;
    for (const GpuSignal other : {GpuSignal::utilization, GpuSignal::engine, GpuSignal::sm, GpuSignal::tensor}) {
        if (look_up((*this)[other].spans, time_ms).is_inside) return answer;
        has_others = has_others || !(*this)[other].spans.empty();
    }
    answer.is_inside = !has_others;
    return answer;
}

void SampleSums::note_errors(std::int64_t count, std::int64_t first_ms, std::int64_t last_ms) {
    errors += count;
    first_error_ms = earlier_of(first_error_ms, first_ms);
    last_error_ms = std::max(last_error_ms, last_ms);
}

void SampleSums::add(const SampleSums& other, const BinGrid& grid) {
    note_errors(other.errors, other.first_error_ms, other.last_error_ms);
    for (const GpuSignal signal : gpu_signals) {
        SignalSums& own = (*this)[signal];
        const SignalSums& more = other[signal];
        own.spans.insert(own.spans.end(), more.spans.begin(), more.spans.end());
        own.samples += more.samples;
        own.total =
            signal == GpuSignal::memory ? std::max(own.total, more.total) : saturated(Wide{own.total} + more.total);
        own.note_busy(more.busy_samples, more.first_busy_ms, more.last_busy_ms);
        grid.add(own.bins, more.bins, rule_of(signal));
    }
}

void SampleSums::compact(std::int64_t max_gap_ms) {
    keep_one_span((*this)[GpuSignal::activity].spans);
    for (SignalSums& signal : signals) compact_spans(signal, max_gap_ms);
}

}  // namespace sluice
