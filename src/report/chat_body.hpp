// A report as the JSON that a chat service's incoming webhook takes. All of it is fixed-width text, in which nothing
// can mention anyone, become a link or end the block.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/finding_report.hpp"

namespace sluice {

// `service` is slack, mattermost or teams. Lines that would pass the size limit are left out, and counted.
std::string chat_body(std::string_view service, std::string_view text);

// The tables under `heading`. If they would pass the limit, each keeps its first rows and says how many it lost.
std::string chat_text(std::string_view service, const std::string& heading, const std::vector<Finding>& findings,
                      const ReportContext& context);

}  // namespace sluice
