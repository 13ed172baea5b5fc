// The columns of a segment, named once for the writer and the reader. docs/store.md describes them for users.
// A later version may add columns, which read as unknown where they are missing, but never renames or reinterprets one.
#pragma once

#include <cstdint>

#include "model/job.hpp"
#include "model/readings.hpp"

namespace sluice {

// Every column is of signed integers, and this one stands for unknown.
constexpr std::int64_t stored_unknown = -1;

// What a job's AdminComment is cut down to once its summary is decoded.
constexpr std::string_view decoded_comment = "JS1:";

// The rest of a job's row: how many rows it has in the other tables, and what telemetry said of it.
struct RowExtras {
    Maybe summary_nodes;  // unknown without a decoded summary
    Maybe summary_gpus;
    Maybe summary_span_s;
    Maybe telemetry_gpus;  // unknown without telemetry
    Maybe coverage_ppm, gpu_energy_joules, cpu_ms, idle_nodes, memory_bytes, sent_bytes, received_bytes;
    bool cpu_is_sampled = false;
    bool cpu_is_partial = false;
    bool traffic_is_by_cards = false;
    bool memory_includes_cache = false;
    Maybe gpu_work_ms;
    Maybe gpu_unmeasured, cpu_unmeasured;
};

// `column` gets each name with its value: a number, a bool, an enum, a Maybe, or text.
template <class JobType, class Extras, class Column>
[[gnu::always_inline]] inline void job_columns(JobType& job, Extras& extras, Column& column) {
    column("job_id", job.id_text);
    column("job_number", job.id.number);
    column("job_index", job.id.index);
    column("job_kind", job.id.kind);
    column("job_id_raw", job.raw_id);
    column("sluid", job.sluid);
    column("cluster", job.cluster);
    column("user", job.user);
    column("account", job.account);
    column("partition", job.partition);
    column("qos", job.qos);
    column("job_name", job.name);
    column("node_list", job.node_list);
    column("alloc_tres", job.alloc_tres);
    column("admin_comment", job.admin_comment);
    column("state", job.state.name);
    column("phase", job.state.phase);
    column("submit_epoch", job.submit);
    column("eligible_epoch", job.eligible);
    column("start_epoch", job.start);
    column("end_epoch", job.end);
    column("never_eligible", job.never_eligible);
    column("elapsed_seconds", job.elapsed_s);
    column("time_limit_seconds", job.time_limit_s);
    column("cores", job.cores);
    column("nodes", job.nodes);
    column("gpus", job.gpus);
    column("memory_requested_bytes", job.memory_bytes);
    column("has_mig_slice", job.has_mig_slice);
    column("has_gpu_share", job.has_gpu_share);
    column("total_cpu_ms", job.accounted.cpu_ms);
    column("steps", job.accounted.steps);
    column("steps_numbered", job.accounted.numbered_steps);
    column("steps_last_number", job.accounted.last_step_number);
    column("steps_open", job.accounted.has_open_step);
    column("steps_lost", job.accounted.step_lost);
    column("steps_cpu_ms", job.accounted.step_cpu_ms);
    column("steps_memory_bytes", job.accounted.memory_bytes);
    column("steps_gpu_memory_bytes", job.accounted.gpu_memory_bytes);
    column("steps_gpu_peak_ppm", job.accounted.gpu_peak_ppm);
    column("steps_partial_gpu_peak_ppm", job.accounted.partial_steps_gpu_peak_ppm);
    column("summary_nodes", extras.summary_nodes);
    column("summary_gpus", extras.summary_gpus);
    column("telemetry_gpus", extras.telemetry_gpus);
    column("telemetry_coverage_ppm", extras.coverage_ppm);
    column("telemetry_cpu_ms", extras.cpu_ms);
    column("telemetry_cpu_sampled", extras.cpu_is_sampled);
    column("telemetry_cpu_partial", extras.cpu_is_partial);
    column("telemetry_idle_nodes", extras.idle_nodes);
    column("telemetry_memory_bytes", extras.memory_bytes);
    column("gpu_energy_joules", extras.gpu_energy_joules);
    column("network_sent_bytes", extras.sent_bytes);
    column("network_received_bytes", extras.received_bytes);
    column("network_by_cards", extras.traffic_is_by_cards);
    column("requested_cores", job.requested_cores);
    column("seen_until_epoch", job.seen_until);
    column("steps_unsampled_seconds", job.accounted.unsampled_s);
    column("steps_bare", job.accounted.has_bare_step);
    column("dump_id", job.dump_id);
    column("misplaced", job.is_misplaced);
    column("summary_seconds", extras.summary_span_s);
    column("telemetry_memory_includes_cache", extras.memory_includes_cache);
    column("telemetry_gpu_work_ms", extras.gpu_work_ms);
    column("telemetry_gpu_unmeasured", extras.gpu_unmeasured);
    column("telemetry_cpu_unmeasured", extras.cpu_unmeasured);
}

template <class Node, class Column>
[[gnu::always_inline]] inline void node_columns(Node& node, Column& column) {
    column("name", node.name);
    column("cores", node.cores);
    column("cpu_ms", node.cpu_ms);
    column("used_bytes", node.used_bytes);
    column("total_bytes", node.total_bytes);
    column("has_gpu_utilization", node.has_gpu_utilization);
    column("has_gpu_used_memory", node.has_gpu_used_memory);
    column("has_gpu_total_memory", node.has_gpu_total_memory);
}

template <class Gpu, class Column>
[[gnu::always_inline]] inline void gpu_columns(Gpu& gpu, Column& column) {
    column("utilization_ppm", gpu.utilization_ppm);
    column("used_bytes", gpu.used_bytes);
    column("total_bytes", gpu.total_bytes);
    column("node", gpu.node);
    column("name", gpu.name);
}

}  // namespace sluice
