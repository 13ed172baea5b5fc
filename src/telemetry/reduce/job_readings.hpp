// A host rank's side of the join: the sums that came back for its jobs, added to those that a store has, and put
// together into each job's readings.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/job.hpp"
#include "model/readings.hpp"
#include "telemetry/records.hpp"
#include "telemetry/reduce/job_sums.hpp"

namespace sluice {

// Each result lasts until the next call.
class JobReadings {
public:
    // `job_zone` is that in which the jobs' times were read.
    JobReadings(Sums sums, LoggedNodes nodes, const TelemetrySettings& settings, Zone job_zone = {});

    // From now on readings come with their sums, for a store, and without a profile.
    void keep_sums() { keeps_sums_ = true; }

    // Null if the logs say nothing of the job. They must have been reduced without the samples that `stored` counts.
    const TelemetryReadings* of(const Job& job, std::uint64_t record_id, const TelemetryReadings* stored = nullptr);
    // The same for logs that were reduced whole: each measure that they can judge the job by replaces the stored one,
    // even if it is lower. Logs that hold only a part of the run, as rotated ones do, cost the job no figure.
    const TelemetryReadings* corrected(const Job& job, std::uint64_t record_id, const TelemetryReadings* stored);
    // `others` are of records of the same attempt that ended no later. `has_more`: `own` has figures besides its sums'.
    const TelemetryReadings& united(const Job& job, const TelemetryReadings& own, bool has_more,
                                    std::vector<JobSums> others);
    const TelemetryReadings* with_profile(const Job& job, const TelemetryReadings& stored);

private:
    // What the logs show of a job's nodes.
    struct Placement {
        bool is_logged = false;  // one of them, during the run
        bool has_wrong_clock = false;
        bool has_bad_log = false;
    };

    // One job's samples of one series in one file.
    struct Entry {
        const SeriesSums* series = nullptr;
        const PackedSums* sums = nullptr;
    };

    // False if the logs say nothing of the job.
    bool take_fresh(const Job& job, std::uint64_t record_id);
    Placement place(const Job& job) const;
    bool holds_all_gpus(const Job& job);
    bool has_ambiguous_start(const Job& job) const;
    const TelemetryReadings& with_wrong_clock(const Job& job, const TelemetryReadings* stored);
    // From `job_sums_` and `placement_`.
    void judge(const Job& job, const TelemetrySettings& settings);
    void add_gpus(const Job& job, const TelemetrySettings& settings);
    const TelemetryReadings& finish(const Job& job, const TelemetryReadings* stored, bool has_older_figures);

    Sums sums_;
    LoggedNodes nodes_;
    const TelemetrySettings& settings_;
    TelemetrySettings lenient_settings_;  // they ask for no coverage
    Zone job_zone_;
    bool keeps_sums_ = false;
    std::vector<Entry> entries_;  // by job
    JobSums job_sums_;
    Placement placement_;
    TelemetryReadings readings_;
};

}  // namespace sluice
