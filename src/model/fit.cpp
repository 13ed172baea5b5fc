#include "model/fit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/quantities.hpp"

namespace sluice {
namespace {

// Plus a fifth, in whole units and at least one.
std::int64_t with_margin(Wide amount, Wide unit) {
    return std::max<std::int64_t>(1, saturated((6 * amount + 5 * unit - 1) / (5 * unit)));
}

Maybe cores_for(const MeasuredJob& job) {
    const TimeUse* cpu = job.cpu();
    if (!cpu) return std::nullopt;
    // A serial program gets one core, not one and a margin.
    const std::int64_t run_ms = *job.record().elapsed_s * 1000;
    const std::int64_t threads =
        std::max<std::int64_t>(1, job.record().cores.value_or(0) / std::max<std::int64_t>(1, job.whole_cores()));
    if (cpu->used_ms / threads <= run_ms + run_ms / 20 && (threads == 1 || job.whole_cores() > 1)) return 1;
    return std::min(cpu->units, with_margin(cpu->used_ms, run_ms));
}

}  // namespace

Fit Fit::of(const MeasuredJob& job, bool trust_multi_gpu_peaks) {
    const Job& record = job.record();
    Fit fit;
    if (!record.ran() || record.state.phase != Phase::ended) return fit;
    fit.cores = cores_for(job);
    if (const Maybe idle = job.gpus() > 0 ? job.idle_gpus(trust_multi_gpu_peaks) : Maybe{})
        fit.gpus = std::max<std::int64_t>(0, *job.gpus() - *idle);
    if (record.nodes > 0) {
        fit.nodes = std::max<std::int64_t>(1, *record.nodes - job.idle_nodes().value_or(0));
        // Each node that works needs a core, and in a GPU job a GPU.
        if (fit.cores) fit.cores = std::max(fit.cores, fit.nodes);
        if (fit.gpus > 0) fit.nodes = std::min(fit.nodes, fit.gpus);
    }
    const Evidence<MemoryUse> evidence = job.memory_evidence();
    const MemoryUse* memory = evidence.usable();
    if (memory && memory->used_bytes > 0 && fit.nodes && record.state.name != "OUT_OF_MEMORY") {
        const Wide unit = Wide{gibibyte} * *fit.nodes;
        fit.node_memory_gib = with_margin(memory->used_bytes, unit);
        if (const Maybe had = job.memory_bytes()) reduce(fit.node_memory_gib, saturated((*had + unit - 1) / unit));
    }
    if (record.state.name == "COMPLETED") {
        fit.minutes = 5 * with_margin(*record.elapsed_s, 300);
        if (record.time_limit_s) reduce(fit.minutes, (*record.time_limit_s + 59) / 60);
    }
    return fit;
}

std::vector<std::string> Fit::sbatch_lines() const {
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
        lines.push_back(fmt::format("#SBATCH --time={}{:02}:{:02}:00", days, *minutes / 60 % 24, *minutes % 60));
    }
    return lines;
}

}  // namespace sluice
