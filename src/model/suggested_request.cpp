#include "model/suggested_request.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/quantities.hpp"

namespace sluice {
namespace {

// Plus a fifth, in whole units and at least one.
std::int64_t with_margin(Wide amount, Wide unit) {
    return std::max<std::int64_t>(1, saturated((6 * amount + 5 * unit - 1) / (5 * unit)));
}

std::int64_t divided_up(std::int64_t amount, std::int64_t unit) {
    return amount / unit + (amount % unit != 0 ? 1 : 0);
}

// Only a summary tells how memory was spread. Without one, it may all have been on one node.
std::int64_t fullest_node_bytes(const MeasuredJob& job, const MemoryUse& use, std::int64_t nodes) {
    if (use.source != Source::summary) return use.used_bytes;
    Maybe peak = use.used_bytes / nodes;
    for (const SummaryNode& node : job.summary()->nodes) keep_max(peak, node.used_bytes);
    return *peak;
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

std::int64_t minutes_with_margin(std::int64_t elapsed_s, Maybe time_limit_s) {
    const std::int64_t minutes = 5 * with_margin(elapsed_s, 300);
    return time_limit_s ? std::min(minutes, divided_up(*time_limit_s, 60)) : minutes;
}

SuggestedRequest SuggestedRequest::of(const MeasuredJob& job, bool trust_multi_gpu_peaks) {
    const Job& record = job.record();
    SuggestedRequest fit;
    if (!record.ran() || record.state.phase != Phase::ended) return fit;
    fit.cores = cores_for(job);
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
    const Evidence<MemoryUse> evidence = job.memory_evidence();
    const MemoryUse* memory = evidence.usable();
    if (memory && memory->used_bytes > 0 && fit.nodes && record.state.name != "OUT_OF_MEMORY") {
        fit.memory_used_bytes = memory->used_bytes;
        const std::int64_t peak = fullest_node_bytes(job, *memory, *fit.nodes);
        fit.node_memory_gib = with_margin(peak, gibibyte);
        const Maybe had = job.memory_bytes();
        const Maybe had_gib = had ? divided_up(*had, gibibyte * *record.nodes) : Maybe{};
        keep_min(fit.node_memory_gib, had_gib);
    }
    if (record.state.name == "COMPLETED") fit.minutes = minutes_with_margin(*record.elapsed_s, record.time_limit_s);
    return fit;
}

void ArrayRequests::add(const MeasuredJob& task, bool trust_multi_gpu_peaks) {
    constexpr std::int64_t telling_s = 60;
    const Job& record = task.record();
    const bool was_stopped = record.state.name == "OUT_OF_MEMORY" || record.state.name == "TIMEOUT";
    if (!record.ran()) return;
    SuggestedRequest fit = SuggestedRequest::of(task, trust_multi_gpu_peaks);
    // A task that failed at once tells nothing, but an unknown figure of any other may be the largest.
    if (record.elapsed_s < telling_s && !was_stopped && !fit.node_memory_gib) return;
    if (!fit.minutes && !was_stopped && record.state.phase == Phase::ended)
        fit.minutes = minutes_with_margin(*record.elapsed_s, record.time_limit_s);
    add({record.id.number, std::string{record.cluster}}, fit);
}

void ArrayRequests::add(Key key, const SuggestedRequest& fit) {
    SuggestedRequest& all = fits_.try_emplace(std::move(key), fit).first->second;
    for (Maybe SuggestedRequest::*part :
         {&SuggestedRequest::nodes, &SuggestedRequest::cores, &SuggestedRequest::gpus,
          &SuggestedRequest::node_memory_gib, &SuggestedRequest::minutes, &SuggestedRequest::memory_used_bytes})
        all.*part = all.*part && fit.*part ? std::max(all.*part, fit.*part) : Maybe{};
}

void ArrayRequests::merge(ArrayRequests&& other) {
    for (const auto& [key, fit] : other.fits_) add(key, fit);
}

const SuggestedRequest* ArrayRequests::of(const std::string& cluster, std::int64_t array) const {
    const auto found = fits_.find({array, cluster});
    return found == fits_.end() ? nullptr : &found->second;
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
        lines.push_back(fmt::format("#SBATCH --time={}{:02}:{:02}:00", days, *minutes / 60 % 24, *minutes % 60));
    }
    return lines;
}

}  // namespace sluice
