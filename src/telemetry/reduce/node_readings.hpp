// Puts the sums from a job's nodes together into its use of CPU, memory and network.
#pragma once

#include <span>

#include "model/job.hpp"
#include "model/readings.hpp"
#include "telemetry/reduce/job_sums.hpp"

namespace sluice {

// `sums` are all of this job's, compacted. A profile's GPU figures are used only if `readings` has no GPU yet.
void add_node_readings(const Job& job, std::span<const NodeSums> sums, const TelemetrySettings& settings,
                       TelemetryReadings& readings);

}  // namespace sluice
