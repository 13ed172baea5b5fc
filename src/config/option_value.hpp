// The text of one value in the configuration, checked against its option. A bad one is a usage Error that opens with
// `place`.
#pragma once

#include <string>
#include <vector>

#include "config/section.hpp"

namespace sluice {

// A flag becomes "true" or "false", and a choice lower case.
std::string checked_value(const Option& option, const std::string& text, const std::string& place);

// Adds the names in one item of a list.
void add_list_items(const std::string& text, const std::string& place, std::vector<std::string>& items);

}  // namespace sluice
