// Where rank 0 gets the clusters' nodes and events: saved output among the inputs, stores, or Slurm itself.
#pragma once

#include <string>
#include <vector>

#include "engine/input/work_plan.hpp"
#include "model/inventory.hpp"

namespace sluice {

// The files among the inputs that hold the output of sinfo or sacctmgr, as one snapshot taken now. Saved events are
// taken to be all that there were.
Inventory read_saved_inventory(const Request& request, const WorkPlan& work, std::vector<std::string>& warnings);

// Of the clusters that -M names.
Inventory read_stored_inventory(const Request& request, const AccountingInputs& inputs);

// Fills in the spec's `CapacityInput`, but for what the jobs will tell.
void gather_capacity_input(const Request& request, const AccountingInputs& inputs, const WorkPlan& work,
                           const Tick& tick, CapacityInput& into, std::vector<std::string>& warnings);

}  // namespace sluice
