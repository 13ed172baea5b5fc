// --check: who was mailed on which day, drawn from one alert's mail history.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "alerts/kind.hpp"
#include "base/zone.hpp"

namespace sluice {

// A chart for each alert, in JDS's order.
std::string email_charts(std::vector<const AlertKind*> kinds, const std::string& root, const Zone& zone,
                         std::int64_t now, std::int64_t days);

}  // namespace sluice
