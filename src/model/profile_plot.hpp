// A job's profile in plain ASCII, within 80 columns, so that it survives mail, a pipe and any locale.
#pragma once

#include <string>
#include <vector>

#include "model/diagnosis.hpp"

namespace sluice {

// Two lines: the use of its GPUs, and whatever bears out the first diagnosis.
std::vector<std::string> plot_of(const JobProfile& profile, const Diagnoses& diagnoses, std::int64_t whole_cores);

// For a letter: the plot, and each diagnosis with its remedy, between two line ends. Empty without a profile.
std::string diagnosis_tag(const MeasuredJob& job);

}  // namespace sluice
