// A job with its use of CPU, memory and GPU, and the one place that decides whether a figure is sound enough to mail a
// user about.
//
// Each measure comes from the best source that holds it: the Jobstats summary, then telemetry, then plain accounting.
// A figure is given to alerts only if its source could have shown work, it is about this job, no other source shows
// more work, and the user could have asked for less. Otherwise the job is unmeasured, with a reason.
//
// The summary is decoded, and each measure is worked out, at most once and only if asked for.
#pragma once

#include <cstdint>
#include <functional>
#include <new>
#include <optional>
#include <span>
#include <string_view>

#include "model/job.hpp"
#include "model/readings.hpp"

namespace sluice {

enum class Source : std::uint8_t { summary, telemetry, accounting };

std::string_view name_of(Source source);

// Time used out of time allocated, over the whole job.
struct TimeUse {
    Source source;
    std::int64_t used_ms;
    std::int64_t units;  // the cores or GPUs that were measured
};

struct MemoryUse {
    Source source;
    std::int64_t used_bytes;
    bool is_upper_bound = false;  // it may include page cache, or add up peaks that did not coincide
};

// In whole GiB, which is how JDS tests them.
struct MemoryShare {
    Source source;
    std::int64_t used_gib;
    std::int64_t allocated_gib;
};

// What a source recorded, and why it must not be held against the job, if so.
template <class Figure>
struct Evidence {
    std::optional<Figure> recorded = {};
    Unmeasured reason = Unmeasured::no_data;

    static Evidence sound(const Figure& figure) { return {figure, Unmeasured::none}; }
    static Evidence none(Unmeasured why) { return {std::nullopt, why}; }

    const Figure* usable() const { return reason == Unmeasured::none ? &*recorded : nullptr; }
};

// What a job's measures depend on besides its own record.
class JobContext {
public:
    virtual ~JobContext() = default;
    // Null if the job has no usable summary. The result lasts until the next call.
    virtual const Summary* summary_of(const Job& job) = 0;
    // Null if it has none. The result lasts until the next call.
    virtual const TelemetryReadings* telemetry_of(const Job& /*job*/) { return nullptr; }
    // Whether gres/gpuutil has shown work on each of its nodes.
    virtual bool slurm_sees_gpus_of(const Job& /*job*/) { return false; }
    virtual Maybe threads_per_core(const Job& /*job*/) { return std::nullopt; }
    // As `NodeLoad::share_of_run`.
    virtual double share_of_nodes(const Job& /*job*/, double /*from_s*/, double /*to_s*/) { return -1; }
};

class MeasuredJob {
public:
    MeasuredJob(const Job& job, JobContext& context) : job_{job}, context_{context} {}

    const Job& record() const { return job_; }

    Maybe gpus() const { return job_.gpus || !summary() ? job_.gpus : Maybe{std::ssize(summary()->gpus)}; }
    Maybe memory_bytes() const;
    double share_of_nodes(double from_s, double to_s) const { return context_.share_of_nodes(job_, from_s, to_s); }
    // False if its nodes are unknown.
    bool ran_only_on(const std::function<bool(std::string_view)>& is_listed) const;

    // Null if unmeasured. One busy thread on each core counts as full use.
    const TimeUse* cpu() const { return cpu_evidence().usable(); }
    const Evidence<TimeUse>& cpu_evidence() const {
        return cpu_.get([&] { return find_cpu(); });
    }
    // Its CPUs, counted in whole cores where they are known to be threads.
    std::int64_t whole_cores() const;

    Evidence<MemoryUse> memory_evidence() const;
    // Null also if more was used than allocated, by a summary's own figures.
    const MemoryShare* memory_share() const { return memory_share_evidence().usable(); }
    const Evidence<MemoryShare>& memory_share_evidence() const {
        return memory_share_.get([&] { return find_memory_share(); });
    }

    // The nodes on which it used no CPU time.
    Maybe idle_nodes() const;
    // The GPUs whose mean rounds to 0.0%. Accounting can tell only that all were idle, or that a single one was not.
    Maybe idle_gpus() const;
    const TelemetryReadings* telemetry() const {
        return telemetry_.get([&] { return context_.telemetry_of(job_); });
    }
    // From accounting this is only an upper bound, because Slurm keeps peaks.
    const TimeUse* gpu() const { return gpu_evidence().usable(); }
    const Evidence<TimeUse>& gpu_evidence() const {
        return gpu_.get([&] { return find_gpu(); });
    }

    // sacct's gres/gpuutil of the largest step, per GPU of the job, whether or not it can be believed.
    Maybe gpu_peak_ppm() const;
    // The peak of the fullest GPU.
    std::optional<MemoryUse> gpu_memory() const;
    // Each GPU with all three figures, or nothing if one of them is missing or impossible.
    std::span<const GpuReading> gpu_list() const;
    Maybe gpu_coverage_ppm() const;
    // Null unless telemetry measured all of its GPUs, no other source shows more work, and the run asks for profiles.
    const JobProfile* profile() const;

    // Null also if it is about another span of time.
    const Summary* summary() const { return summary_evidence().figure; }

    // Why it lacks its main measure, if it does: GPU use for a GPU job, else CPU use.
    Unmeasured main_reason() const {
        if (job_.doubt() != Unmeasured::none) return job_.doubt();
        return gpus() > 0 ? gpu_evidence().reason : cpu_evidence().reason;
    }

private:
    // It costs nothing until it is asked for.
    template <class T>
    class Once {
    public:
        Once() {}  // NOLINT(modernize-use-equals-default): that would be deleted

        template <class Find>
        const T& get(Find find) const {
            // In place, since reading back a copy of what was just written stalls the processor.
            if (!is_found_) new (&value_) T(find());
            is_found_ = true;
            return value_;
        }

    private:
        union {
            mutable T value_;
        };
        mutable bool is_found_ = false;
    };

    struct OwnSummary {
        const Summary* figure = nullptr;
        bool is_of_other_span = false;
        bool spans_suspension = false;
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
    const OwnSummary& summary_evidence() const {
        return summary_.get([&] { return find_summary(); });
    }

    OwnSummary find_summary() const;
    NodeTotals find_totals() const;
    // For a job of which no source has a figure. The better source's reason comes first.
    Unmeasured first_reason(Unmeasured of_telemetry, Unmeasured of_accounting) const;

    Evidence<TimeUse> find_cpu() const;
    Evidence<TimeUse> best_cpu() const;
    Evidence<TimeUse> summary_cpu() const;
    Evidence<TimeUse> telemetry_cpu() const;
    Evidence<MemoryShare> find_memory_share() const;

    Evidence<TimeUse> find_gpu() const;
    Evidence<TimeUse> best_gpu() const;
    Evidence<TimeUse> summary_gpu() const;
    Evidence<TimeUse> mean_of(std::span<const GpuReading> gpus, Source source) const;
    Evidence<TimeUse> accounted_gpu() const;

    const Job& job_;
    JobContext& context_;
    Once<const TelemetryReadings*> telemetry_;
    Once<OwnSummary> summary_;
    Once<NodeTotals> totals_;
    Once<Evidence<TimeUse>> cpu_, gpu_;
    Once<Evidence<MemoryShare>> memory_share_;
};

}  // namespace sluice
