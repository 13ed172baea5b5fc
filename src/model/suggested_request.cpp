#include "model/suggested_request.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/diagnosis.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

// Plus a fifth, in whole units and at least one.
std::int64_t with_margin(Wide amount, Wide unit) {
    return std::max<std::int64_t>(1, saturated((6 * amount + 5 * unit - 1) / (5 * unit)));
}

// Only a summary tells how memory was spread. Without one, it may all have been on one node.
std::int64_t fullest_node_bytes(const MeasuredJob& job, const MemoryUse& use, std::int64_t nodes) {
    if (use.source != Source::summary) return use.used_bytes;
    Maybe peak = use.used_bytes / nodes;
    for (const SummaryNode& node : job.summary()->nodes) keep_max(peak, node.used_bytes);
    return *peak;
}

// A job may have used all of its CPU time in the `working_s` between its idle start and end.
Maybe cores_for(const MeasuredJob& job, std::int64_t working_s) {
    const TimeUse* cpu = job.cpu();
    if (!cpu) return std::nullopt;
    // A serial program gets one core, not one and a margin.
    const std::int64_t run_ms = std::max<std::int64_t>(1, working_s) * 1000;
    const std::int64_t threads =
        std::max<std::int64_t>(1, job.record().cores.value_or(0) / std::max<std::int64_t>(1, job.whole_cores()));
    if (cpu->used_ms / threads <= run_ms + run_ms / 20 && (threads == 1 || job.whole_cores() > 1)) return 1;
    return std::min(cpu->units, with_margin(cpu->used_ms, run_ms));
}

void fit_memory(const MeasuredJob& job, SuggestedRequest& fit) {
    const Evidence<MemoryUse> evidence = job.memory_evidence();
    const MemoryUse* memory = evidence.usable();
    if (!memory || memory->used_bytes <= 0) return;
    const Maybe had = job.memory_bytes();
    fit.memory_used_bytes = memory->used_bytes;
    fit.node_memory_gib = with_margin(fullest_node_bytes(job, *memory, *fit.nodes), gibibyte);
    // Accounting gives the peak of the largest step, and the steps may have run side by side.
    const std::int64_t steps = job.record().accounted.numbered_steps;
    fit.adds_steps = steps > 1 && memory->source == Source::accounting;
    if (fit.adds_steps) {
        fit.memory_used_bytes = saturated(Wide{memory->used_bytes} * steps);
        keep_max(fit.node_memory_gib, divided_up(*fit.memory_used_bytes, gibibyte));
        keep_min(fit.memory_used_bytes, had);
    }
    if (had) keep_min(fit.node_memory_gib, divided_up(*had, gibibyte * *job.record().nodes));
}

}  // namespace

std::int64_t divided_up(std::int64_t amount, std::int64_t unit) {
    return amount / unit + (amount % unit != 0 ? 1 : 0);
}

Maybe divided_up(Maybe amount, Maybe unit) {
    return amount && unit > 0 ? Maybe{divided_up(*amount, *unit)} : Maybe{};
}

std::int64_t minutes_with_margin(std::int64_t elapsed_s, Maybe time_limit_s) {
    const std::int64_t minutes = 5 * with_margin(elapsed_s, 300);
    return time_limit_s ? std::min(minutes, divided_up(*time_limit_s, 60)) : minutes;
}

SuggestedRequest SuggestedRequest::of(const MeasuredJob& job, bool trust_multi_gpu_peaks) {
    const Job& record = job.record();
    SuggestedRequest fit;
    if (!record.ran() || record.state.phase != Phase::ended) return fit;
    const Diagnoses diagnoses = diagnose(job);
    const auto span_s = [&](Diagnosis::Kind kind) {
        const Diagnosis* found = find_diagnosis(diagnoses, kind);
        return found ? found->span_s : 0;
    };
    const std::int64_t idle_end_s = span_s(Diagnosis::Kind::idle_end);
    // Cores that starve a GPU are too few, by an unknown number.
    if (!find_diagnosis(diagnoses, Diagnosis::Kind::starved_gpus))
        fit.cores = cores_for(job, *record.elapsed_s - span_s(Diagnosis::Kind::idle_start) - idle_end_s);
    const TimeUse* gpu = job.gpus() > 0 ? job.gpu() : nullptr;
    const bool is_believed = gpu && (trust_multi_gpu_peaks || gpu->source != Source::accounting || gpu->units == 1);
    if (const Maybe idle = is_believed ? job.idle_gpus() : Maybe{})
        fit.gpus = std::max<std::int64_t>(0, *job.gpus() - *idle);
    if (record.nodes > 0) {
        fit.nodes = std::max<std::int64_t>(1, *record.nodes - job.idle_nodes().value_or(0));
        // Each node that works needs a core, and in a GPU job a GPU.
        if (fit.cores) fit.cores = std::max(fit.cores, fit.nodes);
        if (fit.gpus > 0) fit.nodes = std::min(fit.nodes, fit.gpus);
        // No node is known to have more than the job got of it.
        for (const auto& [needed, had] : {std::pair{fit.gpus, job.gpus()}, std::pair{fit.cores, record.cores}}) {
            if (needed > 0 && had > 0) keep_max(fit.nodes, divided_up(*needed, divided_up(*had, *record.nodes)));
        }
    }
    // Without srun, all that accounting saw ran on the first node, and the others may have worked unseen.
    if (fit.cores && fit.nodes > 1 && job.cpu()->source == Source::accounting && record.accounted.numbered_steps == 0)
        fit.cores = *fit.nodes * std::min(*fit.cores, divided_up(*record.cores, *record.nodes));
    if (fit.nodes && record.state.name != "OUT_OF_MEMORY") fit_memory(job, fit);
    fit.elapsed_s = *record.elapsed_s - idle_end_s;
    fit.time_limit_s = record.time_limit_s;
    fit.cuts_idle_end = idle_end_s > 0;
    if (record.state.name == "COMPLETED" || (record.state.name == "TIMEOUT" && fit.cuts_idle_end))
        fit.minutes = minutes_with_margin(*fit.elapsed_s, record.time_limit_s);
    return fit;
}

void SuggestedRequest::add_earlier_attempts(std::int64_t earlier_s) {
    if (minutes && elapsed_s) keep_max(minutes, minutes_with_margin(*elapsed_s + earlier_s, time_limit_s));
}

std::vector<std::string> SuggestedRequest::sbatch_lines() const {
    std::vector<std::string> lines;
    if (nodes) lines.push_back(fmt::format("#SBATCH --nodes={}", *nodes));
    if (nodes && cores)
        lines.push_back(fmt::format("#SBATCH --cpus-per-task={}    # cores on each node: divide by its tasks",
                                    (*cores + *nodes - 1) / *nodes));
    if (node_memory_gib) lines.push_back(fmt::format("#SBATCH --mem={}G", *node_memory_gib));
    if (gpus)
        lines.push_back(*gpus > 0 ? fmt::format("#SBATCH --gpus={}", *gpus) : "# no --gpus or --gres: it used no GPU");
    if (minutes) {
        const std::string days = *minutes < 1440 ? "" : fmt::format("{}-", *minutes / 1440);
        lines.push_back(fmt::format("#SBATCH --time={}{:02}:{:02}:00{}", days, *minutes / 60 % 24, *minutes % 60,
                                    cuts_idle_end ? "    # if it ends with its GPU work" : ""));
    }
    return lines;
}

}  // namespace sluice
