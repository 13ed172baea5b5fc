// The column "Emails" of a report: how often each row's user has been mailed, and how many days ago.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/zone.hpp"
#include "model/finding.hpp"

namespace sluice {

// `root` is empty at a site that keeps no logs. Gives a message for each log that could not be read.
std::vector<std::string> fill_email_counts(Finding& finding, const std::string& root, const Zone& zone,
                                           std::int64_t now);

}  // namespace sluice
