#include "model/measured_job.hpp"

#include <algorithm>

#include "model/accounting_evidence.hpp"
#include "model/disagreement.hpp"
#include "model/host_list.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

void add_to(Maybe& sum, Maybe figure) {
    std::int64_t total = 0;
    sum = sum && figure && !__builtin_add_overflow(*sum, *figure, &total) ? Maybe{total} : Maybe{};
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

}  // namespace sluice
