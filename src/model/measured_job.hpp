// A job with its use of CPU, memory and GPU. Each measure comes from the best source that holds it: the Jobstats
// summary, then telemetry, then plain accounting. The summary is decoded, and each measure that several alerts share is
// worked out, at most once and only if asked for.
#pragma once

#include <cstdint>
#include <functional>
#include <new>
#include <optional>
#include <span>
#include <string_view>

#include "model/job.hpp"
#include "model/readings.hpp"
#include "model/trace.hpp"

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
    std::int64_t counted_ms(const TimeUse& use) const {
        return counted_share(std::min(use.used_ms, use.units * *job_.elapsed_s * 1000));
    }
    // An amount that belongs to the whole run, cut as the run is.
    std::int64_t counted_share(std::int64_t whole) const {
        if (counted_s_ == *job_.elapsed_s) return whole;
        return static_cast<std::int64_t>(Wide{whole} * counted_s_ / *job_.elapsed_s);
    }

    Maybe gpus() const { return job_.gpus || !summary() ? job_.gpus : Maybe{std::ssize(summary()->gpus)}; }
    Maybe memory_bytes() const;
    // False if its nodes are unknown.
    bool ran_only_on(const std::function<bool(std::string_view)>& is_listed) const;

    const std::optional<TimeUse>& cpu() const {
        return cpu_.get([&] { return find_cpu(); });
    }
    std::optional<MemoryUse> memory() const;
    // Nothing if more was used than allocated, by a summary's own figures.
    const std::optional<MemoryShare>& memory_share() const {
        return memory_share_.get([&] { return find_memory_share(); });
    }
    // To one decimal; nothing if it is implausible.
    std::optional<double> cpu_pct() const;
    // The nodes on which it used no CPU time.
    Maybe idle_nodes() const;
    // The GPUs whose mean rounds to 0.0%. Accounting can tell only that all were idle, or that a single one was not.
    Maybe idle_gpus(bool trust_multi_gpu_peaks) const;
    const TelemetryReadings* telemetry() const { return telemetry_; }
    // From accounting this is only an upper bound, because Slurm keeps peaks.
    const std::optional<TimeUse>& gpu() const {
        return gpu_.get([&] { return find_gpu(); });
    }
    // sacct's gres/gpuutil of the largest step, per GPU of the job.
    Maybe gpu_peak_ppm() const;
    // The peak of the fullest GPU.
    std::optional<MemoryUse> gpu_memory() const;
    // Each GPU with all three figures, or nothing if one of them is missing or impossible.
    std::span<const GpuReading> gpu_list() const;
    Maybe gpu_coverage_ppm() const;

    const Summary* summary() const {
        return summary_.get([&] { return summaries_.summary_of(job_); });
    }

    // How many jobs this is. From a store's digest it can be several, alike in all but their times, which are added up.
    std::int64_t count() const { return count_; }
    // For one object that stands for job after job of a digest, which holds these ready.
    void give(std::int64_t counted_s, std::int64_t count) {
        counted_s_ = counted_s;
        count_ = count;
        unmeasured_ = false;
    }
    std::optional<TimeUse>& given_cpu() { return cpu_.given(); }
    std::optional<TimeUse>& given_gpu() { return gpu_.given(); }

    // An alert makes its tests of the job through this.
    Checks checks() const { return Checks{trace_}; }
    void trace_into(Trace* trace) { trace_ = trace; }

    // An alert or a row needed a measure that this job lacks.
    void note_unmeasured() const { unmeasured_ = true; }
    bool unmeasured() const { return unmeasured_; }

private:
    template <class T>
    class Once {
    public:
        template <class Find>
        const T& get(Find find) const {
            // In place, since reading back a copy of what was just written stalls the processor.
            if (!is_found_) new (&value_) T(find());
            is_found_ = true;
            return value_;
        }

        T& given() {
            is_found_ = true;
            return value_;
        }

    private:
        mutable T value_{};
        mutable bool is_found_ = false;
    };

    // Over the summary's nodes. A sum is unknown without a summary, or if a node lacks the figure.
    struct NodeTotals {
        Maybe cores, cpu_ms, used_bytes, total_bytes;
        std::int64_t idle_nodes = 0;
        bool has_gpu_utilization = false;  // on every node
        bool has_gpu_used_memory = false;
    };

    const NodeTotals& totals() const {
        return totals_.get([&] { return find_totals(); });
    }
    NodeTotals find_totals() const;
    std::optional<TimeUse> find_cpu() const;
    std::optional<TimeUse> find_gpu() const;
    std::optional<MemoryShare> find_memory_share() const;
    std::optional<TimeUse> summary_cpu() const;
    std::optional<TimeUse> telemetry_cpu() const;
    std::optional<TimeUse> accounted_cpu() const;
    std::optional<TimeUse> mean_of(std::span<const GpuReading> gpus, Source source) const;
    bool steps_are_complete() const;

    const Job& job_;
    std::int64_t counted_s_;
    std::int64_t count_ = 1;
    SummarySource& summaries_;
    const TelemetryReadings* telemetry_;
    Once<const Summary*> summary_;
    Once<NodeTotals> totals_;
    Once<std::optional<TimeUse>> cpu_, gpu_;
    Once<std::optional<MemoryShare>> memory_share_;
    Trace* trace_ = nullptr;
    mutable bool unmeasured_ = false;
};

}  // namespace sluice
