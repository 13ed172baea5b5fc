// `sluice explain` in a run: the hosts trace the jobs that were asked for, and rank 0 then traces their users.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "alerts/kind.hpp"
#include "model/explanation.hpp"

namespace sluice {

// Sorts them, and adds the time of a job's earlier attempts to the request that is suggested for each later one.
std::vector<Explanation> in_attempt_order(std::vector<Explanation> explanations);

// For the groups in which these jobs count under the section at `place`.
GroupTraces traces_to_follow(const std::vector<Explanation>& explanations, std::size_t place);

// `lack` says why the section cannot run, if so.
void complete_verdicts(std::vector<Explanation>& explanations, std::size_t place, const GroupTraces& traces,
                       const Finding& finding, const std::string& lack);

}  // namespace sluice
