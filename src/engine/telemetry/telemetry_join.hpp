// A host rank's part in the rounds of telemetry: it offers its jobs, reads files if it is given any, and gets back
// its jobs' sums. Rank 0 also directs the rounds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/input/job_reader.hpp"
#include "engine/request.hpp"
#include "engine/telemetry/telemetry_plan.hpp"
#include "ranks/team.hpp"
#include "telemetry/reduce/job_readings.hpp"

namespace sluice {

class TelemetryJoin {
public:
    TelemetryJoin(Team& team, const RunSpec& spec, JobReader& reader) : team_{team}, spec_{spec}, reader_{reader} {}

    // The logs are then reduced whole, and not without the samples that a store has counted.
    void count_all_samples() { counts_all_samples_ = true; }

    void clear() { jobs_.clear(); }
    // Keeps only jobs with GPUs. The others are read again if some file has figures for them.
    void add(const Job& job, RecordId record_id);

    // All hosts call this together; `plan` is given on rank 0 alone.
    JobReadings run(TelemetryPlan* plan);
    const Traffic& traffic() const { return traffic_; }

private:
    struct PlacedJob {
        JobInterval interval;
        std::string node_list;
    };

    // Gives the ranks that will report.
    std::vector<int> announce_round(TelemetryPlan& plan);
    std::optional<JobInterval> interval_of(const Job& job, RecordId record_id) const;
    JobInterval with_counted(JobInterval interval, const Job& job) const;
    void send_intervals(const Round& round);

    Team& team_;
    const RunSpec& spec_;
    JobReader& reader_;
    bool counts_all_samples_ = false;
    std::vector<PlacedJob> jobs_;
    Traffic traffic_;  // on rank 0
};

}  // namespace sluice
