// Gives a job's measures what they depend on in a run: its summary, its telemetry, and what is known of the site.
#pragma once

#include "engine/input/external_summaries.hpp"
#include "engine/input/job_reader.hpp"
#include "engine/request.hpp"
#include "jobstats/summary_decoder.hpp"
#include "telemetry/reduce/job_readings.hpp"

namespace sluice {

class RunContext final : public JobContext {
public:
    // `readings` may be null.
    RunContext(const RunSpec& spec, const ExternalSummaries& external, JobReader& reader, JobReadings* readings)
        : spec_{spec},
          external_{external},
          reader_{reader},
          readings_{readings},
          without_logs_{{}, {}, spec.telemetry_settings, spec.dump_zone()} {}

    const Summary* summary_of(const Job& job) override;
    const TelemetryReadings* telemetry_of(const Job& job) override;
    bool slurm_sees_gpus_of(const Job& job) override { return reader_.survey().gpu_nodes.could_show_work_of(job); }
    Maybe threads_per_core(const Job& job) override;
    double share_of_nodes(const Job& job, double from_s, double to_s) override {
        return reader_.node_load ? reader_.node_load->share_of_run(job, from_s, to_s) : -1;
    }

    // Whether a store's measures were worked out from less than this run knows.
    bool has_other_evidence() const;

    // A damaged summary is counted once, however often its job is looked at between two of these calls.
    void start_batch() { damaged_in_batch_.clear(); }
    Faults damaged_summaries;

private:
    const RunSpec& spec_;
    const ExternalSummaries& external_;
    JobReader& reader_;
    JobReadings* readings_;
    JobReadings without_logs_;
    SummaryDecoder decoder_;
    Summary lent_summary_;
    std::set<RecordId> damaged_in_batch_;
};

}  // namespace sluice
