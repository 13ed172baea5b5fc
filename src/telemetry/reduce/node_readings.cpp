#include "telemetry/reduce/node_readings.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "model/host_list.hpp"
#include "telemetry/reduce/alike.hpp"
#include "telemetry/signals.hpp"

namespace sluice {
namespace {

using NodeSumsSpan = std::span<const NodeSums>;

auto node_and_part_of(const NodeSums& sums) {
    return std::tie(sums.node, sums.part);
}

class NodeJudge {
public:
    NodeJudge(const Job& job, const TelemetrySettings& settings, TelemetryReadings& readings)
        : job_{job},
          settings_{settings},
          readings_{readings},
          start_ms_{*job.start * 1000},
          run_ms_{job.run_end() * 1000 - start_ms_},
          nodes_{std::max(job.nodes, count_hosts(job.node_list))} {}

    void add_cgroups(NodeSumsSpan sums) {
        Wide cpu_ms = 0;
        Wide memory_bytes = 0;
        std::int64_t cpu_nodes = 0;
        std::int64_t memory_nodes = 0;
        std::int64_t idle_nodes = 0;
        const bool has_errors = std::any_of(sums.begin(), sums.end(), std::mem_fn(&NodeSums::has_errors));
        Unmeasured reason = has_errors ? Unmeasured::exporter_error : Unmeasured::low_coverage;
        for_each_alike(sums, &NodeSums::node, [&](NodeSumsSpan node) {
            Maybe used_ms;
            Maybe peak_bytes;
            std::int64_t counted_ms = 0;
            for (const NodeSums& file : node) {
                keep_max(used_ms, file.cpu_ms);
                keep_max(peak_bytes, file.peak_bytes);
                counted_ms = std::max(counted_ms, file.cpu_until_ms - start_ms_);
            }
            // The counter loses nothing in a gap. It misses only the time after its last sample.
            if (node.front().has_restarted) {
                reason = Unmeasured::counter_reset;
            } else if (used_ms && counted_ms > 0 && is_enough(counted_ms + bridged(run_ms_ - counted_ms))) {
                ++cpu_nodes;
                idle_nodes += *used_ms < idle_cpu_ms ? 1 : 0;
                cpu_ms += Wide{*used_ms} * run_ms_ / counted_ms;
            }
            if (peak_bytes && is_enough(covered_ms(node))) {
                ++memory_nodes;
                memory_bytes += *peak_bytes;
            }
        });
        if (cpu_nodes == nodes_) readings_.cpu = CpuReading{saturated(cpu_ms), idle_nodes, false, false};
        if (!readings_.cpu) readings_.cpu_unmeasured = reason;
        if (memory_nodes != nodes_) return;
        readings_.memory_bytes = saturated(memory_bytes);
        readings_.memory_includes_cache = std::any_of(sums.begin(), sums.end(), std::mem_fn(&NodeSums::includes_cache));
    }

    void add_profiles(NodeSumsSpan steps) {
        Wide cpu_ms = 0;
        std::int64_t period_ms = 0;
        std::int64_t reached_ms = no_time;
        std::set<std::string_view> nodes;
        for (const NodeSums& step : steps) {
            if (!step.cpu_ms) continue;
            cpu_ms += *step.cpu_ms;
            period_ms = std::max(period_ms, step.period_ms);
            reached_ms = std::max(reached_ms, step.last_ms);
            nodes.insert(step.node);
        }
        if (nodes.empty()) return;
        // Nothing is known of a step before its first sample, or of a node without a step.
        const std::int64_t watched_ms = reached_ms - start_ms_ + bridged(start_ms_ + run_ms_ - reached_ms);
        const bool is_whole = std::ssize(nodes) == nodes_ && is_enough(watched_ms);
        const bool has_all_steps = job_.accounted.last_step_number < std::ssize(steps);
        const bool is_sure =
            is_whole && has_all_steps && is_enough(watched_ms - period_ms * std::ssize(steps) / std::ssize(nodes));
        if (!readings_.cpu) readings_.cpu = CpuReading{saturated(cpu_ms), {}, true, !is_sure};
        readings_.cpu_unmeasured = Unmeasured::none;
        if (!readings_.memory_bytes && is_whole) readings_.memory_bytes = peak_of(steps, &NodeSums::peak_bytes);
        if (is_sure) add_profiled_gpu(steps);
    }

    void add_ports(NodeSumsSpan sums) {
        Wide sent_bytes = 0;
        Wide received_bytes = 0;
        std::int64_t nodes = 0;
        bool is_covered = true;
        bool is_by_cards = true;
        for_each_alike(sums, &NodeSums::node, [&](NodeSumsSpan node) {
            ++nodes;
            is_by_cards = is_by_cards && std::any_of(node.begin(), node.end(), std::mem_fn(&NodeSums::is_by_card));
        });
        for_each_alike(sums, node_and_part_of, [&](NodeSumsSpan port) {
            std::int64_t counted_ms = 0;
            std::int64_t reached_ms = no_time;
            for (const NodeSums& file : port) {
                // Of a file that overlaps the one before, only the share of its time that is new.
                const std::int64_t span_ms = file.last_ms - file.first_ms;
                const std::int64_t new_ms = std::clamp<std::int64_t>(file.last_ms - reached_ms, 0, span_ms);
                sent_bytes += Wide{file.sent_bytes} * new_ms / span_ms;
                received_bytes += Wide{file.received_bytes} * new_ms / span_ms;
                counted_ms += std::min(file.covered_ms, new_ms);
                reached_ms = std::max(reached_ms, file.last_ms);
            }
            is_covered = is_covered && is_enough(counted_ms);
        });
        if (nodes != nodes_ || !is_covered) return;
        readings_.traffic_is_by_cards = is_by_cards;
        readings_.sent_bytes = saturated(sent_bytes);
        readings_.received_bytes = saturated(received_bytes);
    }

private:
    bool is_enough(std::int64_t covered_ms) const {
        return Wide{covered_ms} * full_ppm >= Wide{run_ms_} * settings_.min_coverage_ppm;
    }

    std::int64_t bridged(std::int64_t gap_ms) const { return bridged_ms(gap_ms, settings_.max_gap_s * 1000); }

    std::int64_t covered_ms(NodeSumsSpan files) const {
        std::int64_t sum_ms = 0;
        std::int64_t reached_ms = start_ms_;
        for (const NodeSums& file : files) {
            if (file.last_ms < reached_ms) continue;
            sum_ms += bridged(file.first_ms - reached_ms) + std::min(file.covered_ms, file.last_ms - reached_ms);
            reached_ms = file.last_ms;
        }
        return sum_ms + bridged(start_ms_ + run_ms_ - reached_ms);
    }

    // The largest sum of the peaks of steps that ran at the same time.
    static Maybe peak_of(NodeSumsSpan steps, Maybe NodeSums::*figure) {
        std::map<std::int64_t, Wide> changes;
        for (const NodeSums& step : steps) {
            if (!(step.*figure)) continue;
            changes[step.first_ms] += *(step.*figure);
            changes[step.last_ms + 1] -= *(step.*figure);
        }
        Maybe peak;
        Wide level = 0;
        for (const auto& [time_ms, change] : changes) keep_max(peak, saturated(level += change));
        return peak;
    }

    // Slurm writes zeros where it does not watch GPUs, as under MIG, and before 24.05.1 it missed all but one GPU.
    void add_profiled_gpu(NodeSumsSpan steps) {
        const Maybe used_bytes = peak_of(steps, &NodeSums::gpu_peak_bytes);
        if (!readings_.gpus.empty() || job_.gpus != 1 || job_.has_mig_slice || used_bytes <= 0) return;
        const Unmeasured reason = readings_.gpu_unmeasured;
        if (reason == Unmeasured::contradicted || reason == Unmeasured::suspended) return;
        Wide busy_ms = 0;
        for (const NodeSums& step : steps) busy_ms += step.gpu_busy_ms;
        readings_.gpus.push_back({std::min(full_ppm, saturated(busy_ms * full_ppm / run_ms_)), used_bytes, {}});
        readings_.coverage_ppm = full_ppm;
        readings_.gpu_unmeasured = Unmeasured::none;
        readings_.gpu_work_ms = std::max(readings_.gpu_work_ms, saturated(busy_ms));
    }

    const Job& job_;
    const TelemetrySettings& settings_;
    TelemetryReadings& readings_;
    std::int64_t start_ms_;
    std::int64_t run_ms_;
    Maybe nodes_;
};

}  // namespace

void add_node_readings(const Job& job, NodeSumsSpan sums, const TelemetrySettings& settings,
                       TelemetryReadings& readings) {
    NodeJudge judge{job, settings, readings};
    for_each_alike(sums, &NodeSums::kind, [&](NodeSumsSpan alike) {
        switch (alike.front().kind) {
            case NodeSums::Kind::cgroup: return judge.add_cgroups(alike);
            case NodeSums::Kind::profile: return judge.add_profiles(alike);
            case NodeSums::Kind::port: return judge.add_ports(alike);
        }
    });
}

}  // namespace sluice
