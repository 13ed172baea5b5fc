// Compares the node shape that a section states with the section's jobs. A check is a query of its own, which the run
// adds after the sections. If the jobs contradict the shape, the one note of its finding says how.
#pragma once

#include <optional>
#include <vector>

#include "alerts/kind.hpp"

namespace sluice {

// It opens the note that such a section gets.
constexpr std::string_view wrong_shape_note = "Nobody is mailed, since ";

void add_shape_checks(std::vector<AlertSection>& alerts);

// The place of the section that `alert` checks, if it is a check.
std::optional<std::size_t> section_checked_by(const AlertSection& alert);

}  // namespace sluice
