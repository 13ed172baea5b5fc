// The days on which users may be mailed.
#pragma once

#include <cstdint>

#include "base/zone.hpp"
#include "config/section.hpp"

namespace sluice {

// By the site's `workday-method`. An unreadable `holidays-file` is an Error, on a weekend too.
bool is_workday(const Section& site, const Zone& zone, std::int64_t now);

}  // namespace sluice
