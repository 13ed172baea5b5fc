// The part of MeasuredJob that is about GPUs.
#include <algorithm>

#include "model/accounting_evidence.hpp"
#include "model/disagreement.hpp"
#include "model/measured_job.hpp"
#include "model/tres.hpp"

namespace sluice {
namespace {

Maybe fullest(std::span<const GpuReading> gpus) {
    Maybe peak;
    for (const GpuReading& gpu : gpus) keep_max(peak, gpu.used_bytes);
    return peak;
}

bool is_complete(std::span<const GpuReading> gpus) {
    return !gpus.empty() && std::all_of(gpus.begin(), gpus.end(), [](const GpuReading& gpu) {
        return gpu.utilization_ppm && gpu.used_bytes && gpu.total_bytes > 0 && gpu.utilization_ppm <= full_ppm &&
               gpu.used_bytes <= gpu.total_bytes;
    });
}

std::int64_t busy_ms(std::int64_t elapsed_s, std::int64_t ppm) {
    return elapsed_s * (ppm / 1000) + elapsed_s * (ppm % 1000) / 1000;
}

}  // namespace

Maybe MeasuredJob::idle_gpus() const {
    const TimeUse* use = gpu();
    if (!use) return std::nullopt;
    if (use->source != Source::accounting) {
        const std::vector<GpuReading>& gpus = use->source == Source::summary ? summary()->gpus : telemetry()->gpus;
        return std::count_if(gpus.begin(), gpus.end(), [](const GpuReading& gpu) {
            return gpu.utilization_ppm && gpu.utilization_ppm < percent_ppm / 20;
        });
    }
    if (use->units == 1) return use->used_ms == 0 ? 1 : 0;
    return use->used_ms == 0 ? Maybe{use->units} : std::nullopt;
}

Evidence<TimeUse> MeasuredJob::mean_of(std::span<const GpuReading> gpus, Source source) const {
    std::int64_t sum_ppm = 0;
    std::int64_t measured = 0;
    for (const GpuReading& gpu : gpus) {
        sum_ppm += gpu.utilization_ppm.value_or(0);
        measured += gpu.utilization_ppm ? 1 : 0;
    }
    if (measured == 0) return {};
    if (sum_ppm > measured * full_ppm) return Evidence<TimeUse>::none(Unmeasured::implausible);
    return Evidence<TimeUse>::sound({source, busy_ms(*job_.elapsed_s, sum_ppm), measured});
}

Evidence<TimeUse> MeasuredJob::summary_gpu() const {
    if (!totals().has_gpu_utilization) return {};
    // Its means take in the time for which the job was stopped.
    if (summary_evidence().spans_suspension) return Evidence<TimeUse>::none(Unmeasured::suspended);
    const Evidence<TimeUse> mean = mean_of(summary()->gpus, Source::summary);
    if (mean.usable() && mean.recorded->units < job_.gpus) return Evidence<TimeUse>::none(Unmeasured::unknown_gpu);
    return mean;
}

Evidence<TimeUse> MeasuredJob::accounted_gpu() const {
    const Accounted& steps = job_.accounted;
    if (const Unmeasured doubt = doubt_about_peaks(job_); doubt != Unmeasured::none)
        return Evidence<TimeUse>::none(doubt);
    if (!steps.gpu_peak_ppm || gpus().value_or(0) == 0) return {};
    // Slurm reports 0 for a MIG slice whatever it did, and for AMD a snapshot that bounds nothing.
    if (job_.has_mig_slice || has_amd_gpus(job_.alloc_tres) ||
        (steps.gpu_peak_ppm == 0 && !context_.slurm_sees_gpus_of(job_)))
        return Evidence<TimeUse>::none(Unmeasured::gpu_not_seen);
    const std::int64_t bound_ppm = std::max(*steps.gpu_peak_ppm, steps.partial_steps_gpu_peak_ppm);
    return Evidence<TimeUse>::sound(
        {Source::accounting, busy_ms(*job_.elapsed_s, std::min(bound_ppm, *gpus() * full_ppm)), *gpus()});
}

Evidence<TimeUse> MeasuredJob::best_gpu() const {
    const Evidence<TimeUse> summarized = summary_gpu();
    if (summarized.usable() && !telemetry()) return summarized;
    const Evidence<TimeUse> watched = telemetry() ? mean_of(telemetry()->gpus, Source::telemetry) : Evidence<TimeUse>{};
    if (summarized.usable()) {
        const bool saw_more =
            watched.usable() && is_far_more(watched.recorded->used_ms, *summarized.recorded, *job_.elapsed_s);
        return saw_more ? watched : summarized;
    }
    if (watched.usable()) return watched;
    const Evidence<TimeUse> plain = accounted_gpu();
    if (plain.usable()) return plain;
    if (summarized.reason != Unmeasured::no_data) return summarized;
    return Evidence<TimeUse>::none(
        first_reason(telemetry() ? telemetry()->gpu_unmeasured : watched.reason, plain.reason));
}

Evidence<TimeUse> MeasuredJob::find_gpu() const {
    if (!job_.ran() || (job_.gpus == 0 && !job_.has_gpu_share)) return {};
    const Evidence<TimeUse> best = best_gpu();
    const TimeUse* use = best.usable();
    if (!use) return best;
    // Any work under a peak gives a mean above 0. Telemetry's own mean has been held against its other signals.
    const bool is_contradicted = (use->used_ms == 0 && job_.accounted.gpu_peak_ppm > 0) ||
                                 (telemetry() && use->source != Source::telemetry &&
                                  contradicts(telemetry()->gpu_work_ms, *use, *job_.elapsed_s));
    return is_contradicted ? Evidence<TimeUse>::none(Unmeasured::contradicted) : best;
}

Maybe MeasuredJob::gpu_peak_ppm() const {
    if (!job_.accounted.gpu_peak_ppm || doubt_about_steps(job_) != Unmeasured::none || job_.has_mig_slice ||
        gpus().value_or(0) == 0)
        return std::nullopt;
    return std::min(full_ppm, *job_.accounted.gpu_peak_ppm / *gpus());
}

std::optional<MemoryUse> MeasuredJob::gpu_memory() const {
    if (const Maybe peak = summary() ? fullest(summary()->gpus) : std::nullopt)
        return MemoryUse{Source::summary, *peak};
    if (const Maybe peak = telemetry() ? fullest(telemetry()->gpus) : std::nullopt) {
        return MemoryUse{Source::telemetry, *peak};
    }
    // Accounting adds the GPUs up, so it tells the fullest only when there is one.
    const Maybe peak = job_.accounted.gpu_memory_bytes;
    if (!peak || !gpu_peak_ppm() || gpus() != 1 || doubt_about_peaks(job_) != Unmeasured::none) return std::nullopt;
    return MemoryUse{Source::accounting, *peak};
}

std::span<const GpuReading> MeasuredJob::gpu_list() const {
    const TimeUse* use = gpu();
    if (!use) return {};
    if (use->source == Source::summary && totals().has_gpu_used_memory && is_complete(summary()->gpus))
        return summary()->gpus;
    if (telemetry() && is_complete(telemetry()->gpus) &&
        !contradicts(use->used_ms, *mean_of(telemetry()->gpus, Source::telemetry).recorded, *job_.elapsed_s))
        return telemetry()->gpus;
    return {};
}

const JobProfile* MeasuredJob::profile() const {
    if (!telemetry() || !telemetry()->profile || !gpu()) return nullptr;
    const Evidence<TimeUse> watched = mean_of(telemetry()->gpus, Source::telemetry);
    if (!watched.usable() || contradicts(gpu()->used_ms, *watched.recorded, *job_.elapsed_s)) return nullptr;
    return &*telemetry()->profile;
}

Maybe MeasuredJob::gpu_coverage_ppm() const {
    const auto& use = gpu();
    if (use && use->source == Source::summary) return full_ppm * use->units / std::max(use->units, gpus().value_or(0));
    return telemetry() ? telemetry()->coverage_ppm : std::nullopt;
}

}  // namespace sluice
