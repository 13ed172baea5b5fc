// The tables of `sluice impact`: for each section, the two groups, their difference and a verdict in words.
#pragma once

#include <vector>

#include "alerts/kind.hpp"
#include "model/impact/cohorts.hpp"

namespace sluice {

// `histories` has one for each of the sections.
std::vector<Finding> impact_findings(const std::vector<AlertSection>& sections,
                                     const std::vector<SectionWeeks>& histories, std::size_t weeks_each_side);

}  // namespace sluice
