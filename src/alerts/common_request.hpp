// One request that would have been enough for every one of some jobs, and asks for no more than any of them had.
#pragma once

#include <string>
#include <vector>

#include "model/related_attempts.hpp"

namespace sluice {

// It leaves out what one of the jobs does not show, and what they disagree on. `jobs` is not empty.
SuggestedRequest common_request(const std::vector<KeptJob>& jobs, const RelatedAttempts& related);

// "job 12", "every task of job 12" or "each of the 3 jobs".
std::string each_of(const std::vector<KeptJob>& jobs);

}  // namespace sluice
