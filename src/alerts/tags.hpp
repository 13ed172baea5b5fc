// The tags that an alert's letters have, for checking a template before there is anyone to write to.
// tests/system/test_doctor.py holds this against real letters of every alert.
#pragma once

#include <string>
#include <vector>

#include "alerts/kind.hpp"

namespace sluice {

// Without GREETING, which is added to every letter later. Not for the alert that cancels.
std::vector<std::string> tags_of(const AlertSection& order);

}  // namespace sluice
