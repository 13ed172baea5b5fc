// The output of `sluice doctor`.
#pragma once

#include <vector>

#include "base/output.hpp"
#include "model/checks.hpp"
#include "report/format.hpp"

namespace sluice {

// CSV and JSON Lines hold the checks alone.
void write_checks(const std::vector<Check>& checks, const std::vector<RankRow>& ranks, Format format, Output& output);

}  // namespace sluice
