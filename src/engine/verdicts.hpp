// From merged groups to findings. The sums cross ranks first; samples and job lists follow in a second round, only for
// the groups that an alert may still flag.
#pragma once

#include <string>
#include <vector>

#include "engine/analysis.hpp"
#include "engine/input/work_plan.hpp"
#include "engine/request.hpp"
#include "engine/run.hpp"
#include "model/explanation.hpp"
#include "ranks/team.hpp"

namespace sluice {

using GroupsByAlert = std::vector<Groups>;

void merge_all(GroupsByAlert& into, GroupsByAlert&& other);

// All hosts call this together. On rank 0, `merged` holds all ranks' sums, and gets the finalists' details back.
void gather_details(Team& team, const RunSpec& spec, Analysis& analysis, GroupsByAlert& merged);

// An alert that needs a column which some input lacks gives a warning and an empty table.
std::vector<Finding> judge_all(const RunSpec& spec, const GroupsByAlert& groups, const WorkPlan& work,
                               Outcome& outcome);

}  // namespace sluice
