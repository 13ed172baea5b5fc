// The letters of --cancel-zero-gpu-jobs.
#pragma once

#include <string>
#include <vector>

#include "actions/cancel/cancel_state.hpp"

namespace sluice {

// The stages that the section's keys turn on.
std::vector<Stage> stages_in(const CancelRules& rules);
// The first warning's template serves for the second too.
std::string template_key(const Section& section, Stage stage);

// `jobs` are one user's, each with its idle GPUs as its score.
Letter cancel_letter(Stage stage, const std::vector<KeptJob>& jobs, const Section& section);

}  // namespace sluice
