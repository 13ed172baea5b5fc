// `sluice replay`: runs the alerts at the end of each week of the past, and tells who would have been mailed.
// It reads no email history and writes none.
#pragma once

#include <vector>

#include "engine/run.hpp"

namespace sluice {

// On rank 0. The findings are by user and by week; the selected and unmeasured jobs are counted over all weeks.
Outcome lead_replay(Link& link, Request& request, const Progress& progress);

}  // namespace sluice
