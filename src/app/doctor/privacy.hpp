// The check of `sluice doctor` for what sluice wrote earlier and any user can read.
#pragma once

#include <vector>

#include "app/setup.hpp"
#include "model/checks.hpp"

namespace sluice {

// The mail history, the state of cancelling, the stores and spools that the run reads, and debug files here.
void check_privacy(const Setup& setup, std::vector<Check>& checks);

}  // namespace sluice
