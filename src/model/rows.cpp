#include "model/rows.hpp"

namespace sluice {
namespace {

std::int64_t share_ppm(const TimeUse& use, std::int64_t elapsed_s) {
    const Wide allocated_s = Wide{use.units} * elapsed_s;
    return saturated((Wide{use.used_ms} * 1000 + allocated_s / 2) / allocated_s);
}

void add_measures(JobRow& row, const MeasuredJob& job) {
    if (const auto& cpu = job.cpu_evidence().recorded) {
        row.cpu_efficiency_ppm = share_ppm(*cpu, *row.elapsed_s);
        row.cpu_source = cpu->source;
        row.cpu_implausible = !job.cpu() && job.cpu_evidence().reason != Unmeasured::unknown_threads;
    }
    if (const auto memory = job.memory_evidence().recorded) {
        row.memory_used_bytes = memory->used_bytes;
        row.memory_source = memory->source;
        row.memory_is_upper_bound = memory->is_upper_bound;
    }
    if (const TimeUse* gpu = job.gpu()) {
        if (gpu->source != Source::accounting) row.gpu_utilization_ppm = share_ppm(*gpu, *row.elapsed_s);
        row.gpu_source = gpu->source;
    }
    if (const auto memory = job.gpu_memory()) {
        row.gpu_memory_used_bytes = memory->used_bytes;
        row.gpu_memory_source = memory->source;
    }
    row.gpu_peak_ppm = job.gpu_peak_ppm();
    row.gpu_coverage_ppm = job.gpu_coverage_ppm();
    if (const TelemetryReadings* telemetry = job.telemetry()) {
        row.gpu_energy_joules = telemetry->gpu_energy_joules;
        row.network_sent_bytes = telemetry->sent_bytes;
        row.network_received_bytes = telemetry->received_bytes;
    }
}

JobRow facts_of(const MeasuredJob& job) {
    const Job& record = job.record();
    JobRow row;
    row.cluster = record.cluster;
    row.job_id = record.id_text;
    row.job_name = record.name;
    row.user = record.user;
    row.account = record.account;
    row.partition = record.partition;
    row.qos = record.qos;
    row.state = record.state.name;
    row.node_list = record.node_list;
    row.submit = record.submit;
    row.start = record.start;
    row.end = record.end;
    row.elapsed_s = record.elapsed_s;
    row.time_limit_s = record.time_limit_s;
    row.nodes = record.nodes;
    row.cores = record.cores;
    row.requested_cores = record.requested_cores;
    row.gpus = job.gpus();
    row.memory_requested_bytes = job.memory_bytes();
    return row;
}

}  // namespace

JobRow JobRow::raw(const MeasuredJob& job) {
    JobRow row = facts_of(job);
    row.alloc_tres = job.record().alloc_tres;
    row.admin_comment = job.record().admin_comment;
    row.eligible = job.record().eligible;
    row.counted_s = job.counted_s();
    return row;
}

JobRow JobRow::of(const MeasuredJob& job) {
    JobRow row = facts_of(job);
    add_measures(row, job);
    if (!job.record().ran()) return row;
    row.unmeasured_reason = job.main_reason();
    row.cpu_reason = job.cpu_evidence().reason;
    job.note_unmeasured(row.unmeasured_reason);
    return row;
}

}  // namespace sluice
