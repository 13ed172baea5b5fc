// A host rank's side of the join: the sums that came back for its jobs, put together into each job's readings.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/job.hpp"
#include "model/readings.hpp"
#include "telemetry/records.hpp"
#include "telemetry/reduce/gpu_readings.hpp"

namespace sluice {

class JobReadings {
public:
    // `job_zone` is that in which the jobs' times were read.
    JobReadings(Sums sums, LoggedNodes nodes, const TelemetrySettings& settings, Zone job_zone = {});

    // Null if the telemetry says nothing of the job. The result lasts until the next call.
    const TelemetryReadings* of(const Job& job, std::uint64_t record_id);

private:
    // What the logs show of a job's nodes.
    struct Placement {
        bool holds_all_gpus = false;
        bool is_logged = false;  // one of them, during the run
        bool has_wrong_clock = false;
        bool has_bad_log = false;
    };

    Placement place(const Job& job) const;
    bool has_ambiguous_start(const Job& job) const;
    void add_gpus(const Job& job, std::span<const GpuSums> entries, const Placement& placement);

    Sums sums_;
    LoggedNodes nodes_;
    const TelemetrySettings& settings_;
    Zone job_zone_;
    std::vector<GpuSums> entries_;  // by job, series and time
    std::vector<GpuSums> job_entries_;
    TelemetryReadings readings_;
};

}  // namespace sluice
