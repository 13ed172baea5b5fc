#include "model/measured_job.hpp"

#include <algorithm>

#include "model/host_list.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

void add_to(Maybe& sum, Maybe figure) {
    std::int64_t total = 0;
    sum = sum && figure && !__builtin_add_overflow(*sum, *figure, &total) ? Maybe{total} : Maybe{};
}

Maybe fullest(std::span<const GpuReading> gpus) {
    Maybe peak;
    for (const GpuReading& gpu : gpus) raise(peak, gpu.used_bytes);
    return peak;
}

bool is_complete(std::span<const GpuReading> gpus) {
    return !gpus.empty() && std::all_of(gpus.begin(), gpus.end(), [](const GpuReading& gpu) {
        return gpu.utilization_ppm && gpu.used_bytes && gpu.total_bytes > 0 && gpu.utilization_ppm <= full_ppm &&
               gpu.used_bytes <= gpu.total_bytes;
    });
}

// Up to twice the allocation is real: both threads of each core, and Elapsed is in whole seconds.
bool is_too_much(std::int64_t cpu_ms, const Job& job) {
    return cpu_ms / 2 > *job.cores * (*job.elapsed_s + 1) * 1000;
}

std::int64_t busy_ms(std::int64_t elapsed_s, std::int64_t ppm) {
    return elapsed_s * (ppm / 1000) + elapsed_s * (ppm % 1000) / 1000;
}

}  // namespace

std::string_view name_of(Source source) {
    return source == Source::summary ? "jobstats" : source == Source::telemetry ? "telemetry" : "accounting";
}

MeasuredJob::NodeTotals MeasuredJob::find_totals() const {
    if (!summary()) return {};
    NodeTotals all{0, 0, 0, 0, 0, true, true};
    for (const SummaryNode& node : summary()->nodes) {
        add_to(all.cores, node.cores);
        add_to(all.cpu_ms, node.cpu_ms);
        add_to(all.used_bytes, node.used_bytes);
        add_to(all.total_bytes, node.total_bytes);
        all.idle_nodes += node.cpu_ms == 0 ? 1 : 0;
        all.has_gpu_utilization &= node.has_gpu_utilization;
        all.has_gpu_used_memory &= node.has_gpu_used_memory;
    }
    return all;
}

Maybe MeasuredJob::memory_bytes() const {
    return job_.memory_bytes ? job_.memory_bytes : totals().total_bytes;
}

bool MeasuredJob::ran_only_on(const std::function<bool(std::string_view)>& is_listed) const {
    if (summary()) {
        return std::all_of(summary()->nodes.begin(), summary()->nodes.end(),
                           [&](const SummaryNode& node) { return is_listed(node.name); });
    }
    bool all = true;
    return for_each_host(job_.node_list, [&](std::string_view name) { all = all && is_listed(name); }) && all;
}

std::optional<TimeUse> MeasuredJob::summary_cpu() const {
    const Maybe used_ms = totals().cpu_ms;
    const Maybe cores = totals().cores;
    if (!used_ms || !cores || *cores == 0 || *cores > max_count) return std::nullopt;
    return TimeUse{Source::summary, *used_ms, *cores, *used_ms > *cores * *job_.elapsed_s * 1000};
}

std::optional<TimeUse> MeasuredJob::telemetry_cpu() const {
    if (!telemetry_ || !telemetry_->cpu || job_.cores.value_or(0) == 0) return std::nullopt;
    const CpuReading& cpu = *telemetry_->cpu;
    return TimeUse{Source::telemetry, cpu.used_ms, *job_.cores, cpu.is_partial || is_too_much(cpu.used_ms, job_)};
}

// A step reports its use when it ends, which it cannot do from a failed node.
bool MeasuredJob::steps_are_complete() const {
    const Accounted& steps = job_.accounted;
    return job_.state.phase == Phase::ended && !steps.step_lost && !steps.has_open_step &&
           steps.last_step_number < steps.numbered_steps && job_.state.name != "NODE_FAIL";
}

std::optional<TimeUse> MeasuredJob::accounted_cpu() const {
    const Accounted& accounted = job_.accounted;
    // A step's CPU time is recorded only when it ends.
    if (job_.state.phase != Phase::ended || job_.cores.value_or(0) == 0) return std::nullopt;
    Maybe used_ms = accounted.cpu_ms;
    if (used_ms.value_or(0) == 0) {
        // sacct adds TotalCPU up from the steps, so without them its zero says nothing.
        if (accounted.steps == 0 || accounted.step_lost) return std::nullopt;
        raise(used_ms, accounted.step_cpu_ms);
    }
    if (!used_ms) return std::nullopt;
    return TimeUse{Source::accounting, *used_ms, *job_.cores, is_too_much(*used_ms, job_) || !steps_are_complete()};
}

std::optional<TimeUse> MeasuredJob::find_cpu() const {
    if (!job_.ran()) return std::nullopt;
    const auto best = summary_cpu();
    if (best && !best->implausible) return best;
    const auto plain = accounted_cpu();
    const auto watched = telemetry_cpu();
    if (!watched) return plain ? plain : best;
    if (!plain || plain->implausible) return watched;
    // Samples can only miss CPU time, so accounting that saw more is right.
    return watched->implausible || (telemetry_->cpu->is_sampled && plain->used_ms > watched->used_ms) ? plain : watched;
}

std::optional<MemoryUse> MeasuredJob::memory() const {
    if (const Maybe used = totals().used_bytes) {
        return MemoryUse{Source::summary, *used};
    }
    if (telemetry_ && telemetry_->memory_bytes) return MemoryUse{Source::telemetry, *telemetry_->memory_bytes};
    if (!job_.accounted.memory_bytes || !steps_are_complete()) return std::nullopt;
    return MemoryUse{Source::accounting, *job_.accounted.memory_bytes};
}

std::optional<MemoryShare> MeasuredJob::find_memory_share() const {
    const auto share = [](Source source, std::int64_t used, std::int64_t allocated) {
        return MemoryShare{source, round_even(ratio(used, gibibyte)), round_even(ratio(allocated, gibibyte))};
    };
    if (const NodeTotals& all = totals(); all.used_bytes && all.used_bytes <= all.total_bytes)
        return share(Source::summary, *all.used_bytes, *all.total_bytes);
    if (telemetry_ && telemetry_->memory_bytes > 0 && job_.memory_bytes)
        return share(Source::telemetry, *std::min(telemetry_->memory_bytes, job_.memory_bytes), *job_.memory_bytes);
    // No process uses 0 bytes, so that is a job which was never sampled.
    if (job_.accounted.memory_bytes <= 0 || !job_.memory_bytes || !steps_are_complete()) return std::nullopt;
    // Accounting adds up peaks that need not coincide, so it can pass the allocation.
    return share(Source::accounting, *std::min(job_.accounted.memory_bytes, job_.memory_bytes), *job_.memory_bytes);
}

std::optional<double> MeasuredJob::cpu_pct() const {
    const auto& use = cpu();
    if (!use || use->implausible) return std::nullopt;
    return std::min(100.0, round_to(ratio(use->used_ms, Wide{10} * use->units * *job_.elapsed_s), 1));
}

Maybe MeasuredJob::idle_nodes() const {
    if (totals().cpu_ms) return totals().idle_nodes;
    if (telemetry_ && telemetry_->cpu && telemetry_->cpu->idle_nodes) return telemetry_->cpu->idle_nodes;
    const auto use = job_.ran() ? accounted_cpu() : std::nullopt;
    if (!use || use->implausible) return std::nullopt;
    if (use->used_ms < idle_cpu_ms) return job_.nodes;
    return job_.nodes == 1 ? Maybe{0} : std::nullopt;
}

Maybe MeasuredJob::idle_gpus(bool trust_multi_gpu_peaks) const {
    const auto count_in = [](std::span<const GpuReading> gpus) {
        return std::count_if(gpus.begin(), gpus.end(), [](const GpuReading& gpu) {
            return gpu.utilization_ppm && gpu.utilization_ppm < percent_ppm / 20;
        });
    };
    if (totals().has_gpu_utilization) return count_in(summary()->gpus);
    const auto& use = gpu();
    if (!use) return std::nullopt;
    if (use->source == Source::telemetry) return count_in(telemetry_->gpus);
    if (use->units == 1) return use->used_ms == 0 ? 1 : 0;
    return use->used_ms == 0 && trust_multi_gpu_peaks ? Maybe{use->units} : std::nullopt;
}

std::optional<TimeUse> MeasuredJob::mean_of(std::span<const GpuReading> gpus, Source source) const {
    std::int64_t sum_ppm = 0;
    std::int64_t measured = 0;
    for (const GpuReading& gpu : gpus) {
        sum_ppm += gpu.utilization_ppm.value_or(0);
        measured += gpu.utilization_ppm ? 1 : 0;
    }
    if (measured == 0 || sum_ppm > measured * full_ppm) return std::nullopt;
    return TimeUse{source, busy_ms(*job_.elapsed_s, sum_ppm), measured};
}

std::optional<TimeUse> MeasuredJob::find_gpu() const {
    if (!job_.ran() || (job_.gpus == 0 && !job_.has_gpu_share)) return std::nullopt;
    if (totals().has_gpu_utilization) {
        if (const auto use = mean_of(summary()->gpus, Source::summary)) return use;
    }
    if (telemetry_) {
        if (const auto use = mean_of(telemetry_->gpus, Source::telemetry)) return use;
    }
    if (!gpu_peak_ppm()) return std::nullopt;
    const std::int64_t bound_ppm = std::max(*job_.accounted.gpu_peak_ppm, job_.accounted.partial_steps_gpu_peak_ppm);
    return TimeUse{Source::accounting, busy_ms(*job_.elapsed_s, std::min(bound_ppm, *gpus() * full_ppm)), *gpus()};
}

Maybe MeasuredJob::gpu_peak_ppm() const {
    // Slurm reports 0 for a MIG slice, whatever it did.
    if (!job_.accounted.gpu_peak_ppm || !steps_are_complete() || job_.has_mig_slice || gpus().value_or(0) == 0) {
        return std::nullopt;
    }
    return std::min(full_ppm, *job_.accounted.gpu_peak_ppm / *gpus());
}

std::optional<MemoryUse> MeasuredJob::gpu_memory() const {
    if (const Maybe peak = summary() ? fullest(summary()->gpus) : std::nullopt)
        return MemoryUse{Source::summary, *peak};
    if (const Maybe peak = telemetry_ ? fullest(telemetry_->gpus) : std::nullopt) {
        return MemoryUse{Source::telemetry, *peak};
    }
    // Accounting adds the GPUs up, so it tells the fullest only when there is one.
    if (!job_.accounted.gpu_memory_bytes || !gpu_peak_ppm() || gpus() != 1) return std::nullopt;
    return MemoryUse{Source::accounting, *job_.accounted.gpu_memory_bytes};
}

std::span<const GpuReading> MeasuredJob::gpu_list() const {
    if (totals().has_gpu_utilization && totals().has_gpu_used_memory && is_complete(summary()->gpus)) {
        return summary()->gpus;
    }
    if (telemetry_ && is_complete(telemetry_->gpus)) return telemetry_->gpus;
    return {};
}

Maybe MeasuredJob::gpu_coverage_ppm() const {
    const auto& use = gpu();
    if (use && use->source == Source::summary) return full_ppm * use->units / std::max(use->units, gpus().value_or(0));
    return telemetry_ ? telemetry_->coverage_ppm : std::nullopt;
}

}  // namespace sluice
