// What one job's samples of one GPU add up to, signal by signal. Sums of samples that were not counted before can be
// added in any order, and nothing is decided before they all are.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "telemetry/records.hpp"
#include "telemetry/reduce/sum_bins.hpp"

namespace sluice {

// The first four are the channels. `activity` has only the moments at which some unit of the GPU worked, each with the
// busiest one's share.
enum class GpuSignal : std::uint8_t { utilization, engine, memory, power, sm, tensor, activity };

constexpr std::array<GpuSignal, 7> gpu_signals{GpuSignal::utilization, GpuSignal::engine, GpuSignal::memory,
                                               GpuSignal::power,       GpuSignal::sm,     GpuSignal::tensor,
                                               GpuSignal::activity};

// Bins keep these more coarsely than the totals do, which halves their size.
constexpr std::int64_t unit_bin_ppm = 1000;  // SM and tensor activity
constexpr std::int64_t memory_bin_kib = 1024;

constexpr BinRule rule_of(GpuSignal signal) {
    return signal == GpuSignal::memory ? BinRule::peak : BinRule::sum;
}

// From one sample to another, with all between them counted.
struct SampleSpan {
    std::int64_t first_ms = 0;
    std::int64_t last_ms = 0;
    std::int64_t missing_ms = 0;  // in gaps; 0 unless there were too many spans to keep

    bool operator==(const SampleSpan&) const = default;
};

// Whether a time lies in one of some spans, and the first time for which the answer is another.
struct SpanAnswer {
    bool is_inside = false;
    std::int64_t until_ms = all_time.until_ms;
};

SpanAnswer look_up(const std::vector<SampleSpan>& spans, std::int64_t time_ms);

struct SignalSums {
    std::vector<SampleSpan> spans;  // in order; for `activity` just one, whatever its gaps
    std::int64_t samples = 0;
    std::int64_t total = 0;  // the sum; for memory the peak, in KiB
    std::int64_t busy_samples = 0;
    std::int64_t first_busy_ms = no_time;
    std::int64_t last_busy_ms = no_time;
    BinnedSums bins;

    void note_busy(std::int64_t count, std::int64_t first_ms, std::int64_t last_ms);
    void forget_work();
    // Joins the spans in the middle that are nearest to each other, if there are too many.
    void limit_spans(std::int64_t max_gap_ms);

    // Between the first sample and the last, or over the whole run.
    std::int64_t covered_ms(std::int64_t max_gap_ms) const;
    std::int64_t covered_ms(Interval run, std::int64_t max_gap_ms) const;
    // How far the samples reach from the run's start without a gap, and from where they reach so to the last of them.
    std::int64_t unbroken_until_ms(Interval run, std::int64_t max_gap_ms) const;
    std::int64_t unbroken_since_ms(Interval run, std::int64_t max_gap_ms) const;

    bool operator==(const SignalSums&) const = default;
};

struct SampleSums {
    std::array<SignalSums, gpu_signals.size()> signals;
    // The exporter's errors while it gave these samples.
    std::int64_t errors = 0;
    std::int64_t first_error_ms = no_time;
    std::int64_t last_error_ms = no_time;

    SignalSums& operator[](GpuSignal signal) { return signals[static_cast<std::size_t>(signal)]; }
    const SignalSums& operator[](GpuSignal signal) const { return signals[static_cast<std::size_t>(signal)]; }

    std::int64_t samples() const;  // of all signals
    bool overlaps(const SampleSums& other) const;
    // Whether the sample that `signal` has at that time is among these.
    SpanAnswer has_counted(GpuSignal signal, std::int64_t time_ms) const;
    void note_errors(std::int64_t count, std::int64_t first_ms, std::int64_t last_ms);

    // `compact` must follow the last `add`.
    void add(const SampleSums& other, const BinGrid& grid);
    void compact(std::int64_t max_gap_ms);

    bool operator==(const SampleSums&) const = default;
};

}  // namespace sluice
