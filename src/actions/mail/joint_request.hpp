// The #SBATCH lines that mend a group's faults and would have been enough for every one of its jobs.
#pragma once

#include <string>
#include <vector>

#include "actions/mail/like_jobs.hpp"

namespace sluice {

// For jobs of one size. Empty if one of them may have needed all that it had.
std::vector<std::string> joint_request(const LikeJobs& group);

}  // namespace sluice
