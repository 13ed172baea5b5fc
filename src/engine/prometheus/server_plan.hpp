// Rank 0's choice of what to ask a Prometheus server for: the nodes and times of the jobs that the run will look at,
// less those for which a store has the figures.
#pragma once

#include <vector>

#include "engine/input/work_plan.hpp"
#include "engine/request.hpp"
#include "engine/telemetry/telemetry_plan.hpp"

namespace sluice {

// Adds a task for each node. With `rereads`, what a store holds does not count. A server's failure is no Error.
void plan_server_parts(const Request& request, const WorkPlan& work, std::vector<int> hosts, bool rereads,
                       const Tick& tick, TelemetryPlan& plan);

}  // namespace sluice
