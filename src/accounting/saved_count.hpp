// Whole numbers as a spreadsheet saves them: 16.0, 14,407, 14 407 or 1.4407E+04.
#pragma once

#include <string_view>

#include "base/numbers.hpp"

namespace sluice {

// Unknown if digits may have been rounded away, or if the one separator may be a decimal mark. It is taken for one
// unless it is a comma in a file with commas, or a point in a file with semicolons.
Maybe parse_saved_count(std::string_view text, std::string_view delimiter);

}  // namespace sluice
