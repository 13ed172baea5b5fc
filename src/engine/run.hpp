// A run from the host ranks' side: plan, read, settle duplicates, join telemetry, reduce. It changes nothing outside
// the process; what is to be printed or mailed comes back as a value on rank 0.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/analysis.hpp"
#include "engine/request.hpp"
#include "engine/telemetry/telemetry_plan.hpp"
#include "exchange/link.hpp"

namespace sluice {

struct Outcome {
    std::vector<Finding> findings;  // in the order of the request's alerts
    JobRows job_rows;
    std::vector<GpuRow> gpu_rows;

    ReadTotals read;
    JobTotals jobs;
    std::optional<TelemetryTotals> telemetry;
    std::vector<std::string> warnings;
    std::vector<std::string> failures;  // of sources that the run could do without
    std::vector<Explanation> explanations = {};
    bool sees_only_own_jobs = false;  // Slurm hid the jobs of other users from the caller
};

// Told the bytes read so far by all ranks, and the bytes that one reading of everything takes.
using Progress = std::function<void(std::uint64_t, std::uint64_t)>;

// On rank 0: the logs that it and the devices see. Nothing if the run has no telemetry.
std::optional<TelemetryPlan> gather_logs(Team& team, const Request& request, InputResolver& resolver);

// On rank 0.
Outcome lead_run(Link& link, const Request& request, const Progress& progress, Purpose purpose = Purpose::run);

// On every other host rank.
void serve_as_host(Link& link);

}  // namespace sluice
