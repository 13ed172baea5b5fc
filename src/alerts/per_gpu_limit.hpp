// Keeps the request that a letter suggests within the limits for each GPU that the same letter complains of.
#pragma once

#include <optional>

#include "model/kept_job.hpp"
#include "model/suggested_request.hpp"

namespace sluice {

struct PerGpuLimit {
    std::optional<double> cores = {};
    std::optional<double> memory_gib = {};
};

// Withdraws a cut in GPUs that would leave too many cores or too much memory for each, and then any figure that is
// still above its limit. No figure is lowered, since the request must remain enough for the job.
void keep_within(const PerGpuLimit& limit, const KeptJob& job, SuggestedRequest& request);

}  // namespace sluice
