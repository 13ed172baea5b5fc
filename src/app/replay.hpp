// `sluice replay`: runs the alerts at the end of each week of the past, and tells who would have been mailed.
// It reads no mail history and writes none.
#pragma once

#include <vector>

#include <functional>
#include "actions/mail/letter_settings.hpp"
#include "engine/run.hpp"

namespace sluice {

// Is shown each week's findings, and the number of its jobs.
using WeekVisit = std::function<void(const std::vector<Finding>&, std::int64_t)>;

// On rank 0. The findings are by user and by week; the selected and unmeasured jobs are counted over all weeks.
Outcome lead_replay(Link& link, Request& request, const Snoozes& snoozes, const Progress& progress,
                    const WeekVisit& visit = {});

// Its parts, which `sluice impact` shares.

// An end that was not given is 0, and comes from the input.
Window span_to_replay(Link& link, const Request& request, const Progress& progress);
// Counted back from the end, so that the last run is the one that would be made then. The latest comes first.
std::vector<std::int64_t> week_ends(const Window& span, const Zone& zone);
Outcome run_week(Link& link, Request& request, std::int64_t now, const Progress& progress, bool is_last_run);

}  // namespace sluice
