// A job with its use of CPU, memory and GPU. Each measure comes from the best source that holds it: the Jobstats
// summary, then telemetry, then plain accounting. The summary is decoded at most once, and only if asked for.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "model/job.hpp"
#include "model/readings.hpp"

namespace sluice {

enum class Source : std::uint8_t { summary, telemetry, accounting };

std::string_view name_of(Source source);

// Time used out of time allocated, over the whole run.
struct TimeUse {
    Source source;
    std::int64_t used_ms;
    std::int64_t units;  // the cores or GPUs that were measured
    // It is more than the allocation can supply, or lacks some of the job's steps. No alert may use it.
    bool implausible = false;
};

struct MemoryUse {
    Source source;
    std::int64_t used_bytes;
};

// In whole GiB, which is how JDS tests them.
struct MemoryShare {
    Source source;
    std::int64_t used_gib;
    std::int64_t allocated_gib;
};

class SummarySource {
public:
    virtual ~SummarySource() = default;
    // Null if the job has no usable summary. The result lasts until the next call.
    virtual const Summary* summary_of(const Job& job) = 0;
};

class MeasuredJob {
public:
    MeasuredJob(const Job& job, std::int64_t counted_s, SummarySource& summaries, const TelemetryReadings* telemetry)
        : job_{job}, counted_s_{counted_s}, summaries_{summaries}, telemetry_{telemetry} {}

    const Job& record() const { return job_; }
    // The seconds of the run that this window counts.
    std::int64_t counted_s() const { return counted_s_; }
    // `use`, cut to the counted part of the run and to what was allocated.
    std::int64_t counted_ms(const TimeUse& use) const;

    Maybe gpus() const;
    Maybe memory_bytes() const;
    // False if its nodes are unknown.
    bool ran_only_on(const std::function<bool(std::string_view)>& is_listed) const;

    std::optional<TimeUse> cpu() const;
    std::optional<MemoryUse> memory() const;
    // Nothing if more was used than allocated, by a summary's own figures.
    std::optional<MemoryShare> memory_share() const;
    // To one decimal; nothing if it is implausible.
    std::optional<double> cpu_pct() const;
    // The nodes on which it used no CPU time.
    Maybe idle_nodes() const;
    // The GPUs whose mean rounds to 0.0%. Accounting can tell only that all were idle, or that a single one was not.
    Maybe idle_gpus(bool trust_multi_gpu_peaks) const;
    const TelemetryReadings* telemetry() const { return telemetry_; }
    // From accounting this is only an upper bound, because Slurm keeps peaks.
    std::optional<TimeUse> gpu() const;
    // sacct's gres/gpuutil of the largest step, per GPU of the job.
    Maybe gpu_peak_ppm() const;
    // The peak of the fullest GPU.
    std::optional<MemoryUse> gpu_memory() const;
    // Each GPU with all three figures, or nothing if one of them is missing or impossible.
    std::span<const GpuReading> gpu_list() const;
    Maybe gpu_coverage_ppm() const;

    // An alert or a row needed a measure that this job lacks.
    void note_unmeasured() const { unmeasured_ = true; }
    bool unmeasured() const { return unmeasured_; }

private:
    const Summary* summary() const;
    std::optional<TimeUse> summary_cpu() const;
    std::optional<TimeUse> telemetry_cpu() const;
    std::optional<TimeUse> accounted_cpu() const;
    std::optional<TimeUse> mean_of(std::span<const GpuReading> gpus, Source source) const;
    bool steps_are_complete() const;

    const Job& job_;
    std::int64_t counted_s_;
    SummarySource& summaries_;
    const TelemetryReadings* telemetry_;
    mutable std::optional<const Summary*> summary_;
    mutable bool unmeasured_ = false;
};

}  // namespace sluice
