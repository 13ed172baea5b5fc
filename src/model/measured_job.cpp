#include "model/measured_job.hpp"

#include <algorithm>

#include "model/accounting_evidence.hpp"
#include "model/host_list.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"
#include "model/tres.hpp"

namespace sluice {
namespace {

void add_to(Maybe& sum, Maybe figure) {
    std::int64_t total = 0;
    sum = sum && figure && !__builtin_add_overflow(*sum, *figure, &total) ? Maybe{total} : Maybe{};
}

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

// So much more that the source of `use` must have been blind for most of the run.
bool is_far_more(std::int64_t other_ms, const TimeUse& use, std::int64_t elapsed_s) {
    return other_ms - use.used_ms > use.used_ms + use.units * elapsed_s * 5 + 1000;
}

// Sources sample at different moments, so they may differ by a tenth of the allocation.
bool contradicts(std::int64_t other_ms, const TimeUse& use, std::int64_t elapsed_s) {
    return is_far_more(other_ms, use, elapsed_s) || other_ms - use.used_ms > use.units * elapsed_s * 100 + 1000;
}

std::int64_t busy_ms(std::int64_t elapsed_s, std::int64_t ppm) {
    return elapsed_s * (ppm / 1000) + elapsed_s * (ppm % 1000) / 1000;
}

}  // namespace

std::string_view name_of(Source source) {
    return source == Source::summary ? "jobstats" : source == Source::telemetry ? "telemetry" : "accounting";
}

MeasuredJob::OwnSummary MeasuredJob::find_summary() const {
    const Summary* summary = context_.summary_of(job_);
    if (!summary) return {};
    // Jobstats writes a resized job's last summary to its earlier records too.
    if (!summary->span_s) return job_.state.name == "RESIZING" ? OwnSummary{nullptr, true} : OwnSummary{summary};
    const std::int64_t elapsed_s = job_.elapsed_s.value_or(0);
    const auto fits = [&](std::int64_t span_s) { return std::abs(*summary->span_s - span_s) <= 60 + span_s / 50; };
    if (fits(elapsed_s)) return {summary};
    if (job_.start && job_.end && fits(*job_.end - *job_.start)) return {summary, false, true};
    return {nullptr, true};
}

Unmeasured MeasuredJob::first_reason(Unmeasured of_telemetry, Unmeasured of_accounting) const {
    if (summary_evidence().is_of_other_span) return Unmeasured::other_span;
    const bool tells = of_telemetry != Unmeasured::none && of_telemetry != Unmeasured::no_data;
    return tells ? of_telemetry : of_accounting;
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

Evidence<TimeUse> MeasuredJob::summary_cpu() const {
    const Maybe used_ms = totals().cpu_ms;
    const Maybe cores = totals().cores;
    if (!used_ms || !cores || *cores == 0 || *cores > max_count) return {};
    const bool is_possible = *used_ms <= *cores * *job_.elapsed_s * 1000;
    return {TimeUse{Source::summary, *used_ms, *cores}, is_possible ? Unmeasured::none : Unmeasured::implausible};
}

Evidence<TimeUse> MeasuredJob::telemetry_cpu() const {
    if (!telemetry() || job_.cores.value_or(0) == 0) return {};
    if (!telemetry()->cpu) {
        const bool has_reason = telemetry()->cpu_unmeasured != Unmeasured::none;
        return Evidence<TimeUse>::none(has_reason ? telemetry()->cpu_unmeasured : Unmeasured::no_data);
    }
    const CpuReading& cpu = *telemetry()->cpu;
    const TimeUse use{Source::telemetry, cpu.used_ms, *job_.cores};
    if (cpu.is_partial) return {use, Unmeasured::low_coverage};
    return {use, is_too_much(cpu.used_ms, job_) ? Unmeasured::implausible : Unmeasured::none};
}

Evidence<TimeUse> MeasuredJob::best_cpu() const {
    const Evidence<TimeUse> summarized = summary_cpu();
    if (summarized.usable() && !telemetry() && job_.accounted.cpu_ms <= 0 && !job_.accounted.step_cpu_ms)
        return summarized;
    const Evidence<TimeUse> watched = telemetry_cpu();
    const Evidence<TimeUse> plain = accounted_cpu(job_);
    Evidence<TimeUse> best = summarized.usable() ? summarized : watched.usable() ? watched : plain;
    if (!best.usable()) {
        for (const Evidence<TimeUse>* each : {&watched, &plain, &summarized}) {
            if (each->recorded) return *each;
        }
        return Evidence<TimeUse>::none(first_reason(watched.reason, plain.reason));
    }
    // A source can only miss CPU time, so one that saw more is right, even if it saw only part of the run.
    const bool is_sampled = best.recorded->source == Source::telemetry && telemetry()->cpu->is_sampled;
    if (is_sampled && plain.usable() && plain.recorded->used_ms > best.recorded->used_ms) return plain;
    for (const Evidence<TimeUse>* other : {&watched, &plain}) {
        if (!other->recorded || other->reason == Unmeasured::implausible) continue;
        if (other->usable() && is_far_more(other->recorded->used_ms, *best.recorded, *job_.elapsed_s)) best = *other;
        if (contradicts(other->recorded->used_ms, *best.recorded, *job_.elapsed_s))
            best.reason = Unmeasured::contradicted;
    }
    return best;
}

std::int64_t MeasuredJob::whole_cores() const {
    const std::int64_t threads = context_.threads_per_core(job_).value_or(1);
    return (job_.cores.value_or(0) + threads - 1) / threads;
}

Evidence<TimeUse> MeasuredJob::find_cpu() const {
    constexpr std::int64_t most_threads = 4;
    if (!job_.ran()) return {};
    Evidence<TimeUse> evidence = best_cpu();
    if (!evidence.usable()) return evidence;
    TimeUse& use = *evidence.recorded;
    const Maybe threads = context_.threads_per_core(job_);
    if (threads > 1) {
        const std::int64_t cores = (use.units + *threads - 1) / *threads;
        use.used_ms = std::min(saturated(Wide{use.used_ms} * use.units / cores), use.units * *job_.elapsed_s * 1000);
    } else if (!threads && job_.requested_cores == 1 && job_.cores > 1 && job_.cores <= most_threads) {
        evidence.reason = Unmeasured::unknown_threads;
    }
    return evidence;
}

Evidence<MemoryUse> MeasuredJob::memory_evidence() const {
    if (const Maybe used = totals().used_bytes) return Evidence<MemoryUse>::sound({Source::summary, *used});
    if (telemetry() && telemetry()->memory_bytes) {
        return Evidence<MemoryUse>::sound(
            {Source::telemetry, *telemetry()->memory_bytes, telemetry()->memory_includes_cache});
    }
    const Evidence<MemoryUse> plain = accounted_memory(job_);
    return plain.recorded ? plain : Evidence<MemoryUse>::none(first_reason(telemetry_cpu().reason, plain.reason));
}

Evidence<MemoryShare> MeasuredJob::find_memory_share() const {
    const auto share = [](Source source, std::int64_t used, std::int64_t allocated) {
        // Accounting adds up peaks that need not coincide, so it can pass the allocation.
        return Evidence<MemoryShare>::sound(
            {source, round_even(ratio(std::min(used, allocated), gibibyte)), round_even(ratio(allocated, gibibyte))});
    };
    const NodeTotals& all = totals();
    if (all.used_bytes && all.used_bytes <= all.total_bytes)
        return share(Source::summary, *all.used_bytes, *all.total_bytes);
    if (telemetry() && telemetry()->memory_bytes > 0 && job_.memory_bytes)
        return share(Source::telemetry, *telemetry()->memory_bytes, *job_.memory_bytes);
    const Evidence<MemoryUse> plain = accounted_memory(job_);
    if (plain.usable() && job_.memory_bytes)
        return share(Source::accounting, plain.recorded->used_bytes, *job_.memory_bytes);
    if (all.used_bytes && all.total_bytes) return Evidence<MemoryShare>::none(Unmeasured::implausible);
    return Evidence<MemoryShare>::none(
        first_reason(telemetry_cpu().reason, plain.usable() ? Unmeasured::no_data : plain.reason));
}

Maybe MeasuredJob::idle_nodes() const {
    const Evidence<TimeUse>& evidence = cpu_evidence();
    // Too much CPU time on one node takes nothing from the 0 of another.
    const bool is_usable = evidence.usable() || evidence.reason == Unmeasured::implausible;
    const Source source = evidence.recorded ? evidence.recorded->source : Source::summary;
    if (source == Source::summary && totals().cpu_ms && (is_usable || !evidence.recorded)) return totals().idle_nodes;
    if (source == Source::telemetry && is_usable && telemetry()->cpu->idle_nodes) return telemetry()->cpu->idle_nodes;
    if (!evidence.usable()) return std::nullopt;
    const Evidence<TimeUse> plain = accounted_cpu(job_);
    if (!plain.usable()) return std::nullopt;
    if (std::max(plain.recorded->used_ms, evidence.recorded->used_ms) < idle_cpu_ms) return job_.nodes;
    return job_.nodes == 1 ? Maybe{0} : std::nullopt;
}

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
