// For `sluice impact`: joins the mail history with a replay of the alerts, user by user and week by week.
#pragma once

#include <string>
#include <vector>

#include "engine/run.hpp"
#include "model/impact/cohorts.hpp"

namespace sluice {

struct WeeklyHistory {
    std::vector<SectionWeeks> sections;  // in the order of the request's alerts
    Outcome outcome;                     // what was read
};

// On rank 0. It sets the request's window to the span that was read. An unreadable mail log is an Error, since its
// user would pass for a control.
WeeklyHistory lead_weekly_history(Link& link, Request& request, const std::string& logs_root, const Progress& progress);

}  // namespace sluice
