#include "model/job_details.hpp"
#include "model/profile_plot.hpp"

namespace sluice {

std::vector<Bar> bars_of(const MeasuredJob& job, const Row& row) {
    std::vector<Bar> bars;
    if (!job.record().ran()) return bars;
    if (row.source(col::cpu_source) == Source::summary) {
        for (const SummaryNode& node : job.summary()->nodes) {
            const Maybe busy_ppm =
                node.cores > 0 ? Maybe{saturated(Wide{*node.cpu_ms} * 1000 / *node.cores / *row[col::elapsed_s])}
                               : Maybe{};
            bars.push_back({std::string{node.name}, {}, busy_ppm, node.used_bytes, node.total_bytes});
        }
    } else {
        bars.push_back({row[col::nodes] == 1 ? std::string{row.text(col::node_list)} : "",
                        {},
                        row[col::cpu_efficiency],
                        row[col::memory_used_bytes],
                        row[col::memory_bytes]});
    }
    if (!row[col::gpu_utilization]) return bars;
    for (const GpuReading& gpu :
         row.source(col::gpu_source) == Source::summary ? job.summary()->gpus : job.telemetry()->gpus)
        bars.push_back(
            {std::string{gpu.node}, std::string{gpu.name}, gpu.utilization_ppm, gpu.used_bytes, gpu.total_bytes});
    return bars;
}

JobDetails JobDetails::of(const MeasuredJob& job, const Row& row, bool trust_multi_gpu_peaks) {
    JobDetails details{SuggestedRequest::of(job, trust_multi_gpu_peaks), bars_of(job, row),
                       job.memory_evidence().reason, trust_multi_gpu_peaks, diagnose(job)};
    if (const JobProfile* profile = job.profile())
        details.plot = plot_of(*profile, details.diagnoses, job.whole_cores());
    return details;
}

std::vector<Col> columns_to_review() {
    std::vector<Col> columns = columns_for(ColumnSpec::listed);
    columns.insert(columns.end(),
                   {col::job_number, col::job_index, col::job_kind, col::raw_id, col::phase, col::never_eligible,
                    col::doubt, col::total_cpu_ms, col::steps_memory_bytes, col::cpu_reason, col::whole_cores,
                    col::idle_nodes, col::gpu_reason, col::gpu_units, col::gpu_used_ms});
    return columns;
}

}  // namespace sluice
