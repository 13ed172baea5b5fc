// One host rank's part in a run: it reads its share of the jobs as often as needed, and the ranks merge their sums.
#pragma once

#include <vector>

#include "engine/input/external_summaries.hpp"
#include "engine/input/job_reader.hpp"
#include "engine/input/work_plan.hpp"
#include "engine/job_rows.hpp"
#include "engine/job_totals.hpp"
#include "engine/request.hpp"
#include "engine/telemetry/telemetry_plan.hpp"
#include "engine/verdicts.hpp"
#include "model/explanation.hpp"
#include "ranks/team.hpp"

namespace sluice {

// What rank 0 sends to every host.
struct Plan {
    RunSpec spec;
    WorkPlan work;
    ExternalSummaries external;
    bool has_telemetry = false;
    bool is_survey = false;  // the run's own plan follows

    // Telemetry and shares of energy need a pass over all jobs before any can be measured.
    bool needs_first_pass() const { return has_telemetry || spec.needs_energy; }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(spec, work, external, has_telemetry, is_survey);
    }
};

// What each host adds to the whole. Its size follows the users and findings, not the jobs.
struct RankResult {
    ReadTotals read;
    JobTotals jobs;
    GroupsByAlert groups;
    std::vector<Explanation> explanations;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(read, jobs, groups, explanations);
    }
};

// On rank 0 it is that of all hosts.
struct HostResult {
    RankResult sums;
    JobRows rows;
    Traffic traffic;
};

// All hosts call this together. `logs` is given on rank 0 alone.
HostResult run_host(Team& team, const Plan& plan, TelemetryPlan* logs);

}  // namespace sluice
