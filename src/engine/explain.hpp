// `sluice explain` in a run: the hosts trace the jobs that were asked for, and rank 0 then traces their users.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "alerts/kind.hpp"
#include "model/explanation.hpp"

namespace sluice {

// `ids` are sorted. A job is asked for by its id as sacct shows it, its raw id, or its array's or its whole's number.
bool is_asked_for(const Job& job, const std::vector<std::string>& ids);

// A quick test that all of those jobs pass, and few others.
Expr may_be_asked_for(const std::vector<std::string>& ids);

// For the groups in which these jobs count under the section at `place`.
GroupTraces traces_to_follow(const std::vector<Explanation>& explanations, std::size_t place);

// `lack` says why the section cannot run, if so.
void complete_verdicts(std::vector<Explanation>& explanations, std::size_t place, const GroupTraces& traces,
                       const Finding& finding, const std::string& lack);

}  // namespace sluice
