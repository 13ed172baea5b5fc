// The rows of `sluice jobs` and `sluice telemetry`.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/numbers.hpp"
#include "model/measured_job.hpp"

namespace sluice {

// Its text is borrowed. Empty text is unknown.
struct JobRow {
    std::string_view cluster, job_id, job_name, user, account, partition, qos, state, node_list;
    Maybe submit, start, end, elapsed_s, time_limit_s, nodes, cores, requested_cores, gpus;
    Maybe cpu_efficiency_ppm, memory_requested_bytes, memory_used_bytes;
    Maybe gpu_utilization_ppm, gpu_peak_ppm, gpu_coverage_ppm, gpu_memory_used_bytes;
    Maybe gpu_energy_joules, network_sent_bytes, network_received_bytes;
    std::optional<Source> cpu_source, memory_source, gpu_source, gpu_memory_source;
    bool cpu_implausible = false;
    bool memory_is_upper_bound = false;
    Unmeasured unmeasured_reason = Unmeasured::none;  // of its main measure
    Unmeasured cpu_reason = Unmeasured::none;
    // For --dump-files.
    std::string_view alloc_tres, admin_comment;
    Maybe eligible;
    std::int64_t counted_s = 0;

    // Notes the job as unmeasured if it lacks its main measure: GPU use for a GPU job, else CPU use.
    static JobRow of(const MeasuredJob& job);
    // With its text as in the input, and no measures.
    static JobRow raw(const MeasuredJob& job);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(cluster, job_id, job_name, user, account, partition, qos, state, node_list);
        archive(submit, start, end, elapsed_s, time_limit_s, nodes, cores, requested_cores, gpus);
        archive(cpu_efficiency_ppm, memory_requested_bytes, memory_used_bytes);
        archive(gpu_utilization_ppm, gpu_peak_ppm, gpu_coverage_ppm, gpu_memory_used_bytes);
        archive(gpu_energy_joules, network_sent_bytes, network_received_bytes);
        archive(cpu_source, memory_source, gpu_source, gpu_memory_source, cpu_implausible);
        archive(memory_is_upper_bound, unmeasured_reason, cpu_reason);
        archive(alloc_tres, admin_comment, eligible, counted_s);
    }
};

struct GpuRow {
    std::string node;
    std::string gpu;
    std::int64_t samples = 0;
    std::int64_t dropped_samples = 0;
    Maybe mean_utilization_ppm;
    Maybe max_memory_bytes;
    Maybe first_epoch;
    Maybe last_epoch;
};

}  // namespace sluice
