// Times as people type them: a time stamp, "now-7days", "yesterday", or a period such as "2026-03" or "last-quarter".
#pragma once

#include <optional>
#include <string_view>

#include "base/numbers.hpp"
#include "base/zone.hpp"

namespace sluice {

struct TypedTime {
    std::int64_t start = 0;
    Maybe end = {};  // of a period; for a time before now that is given from now, now
};

constexpr std::string_view typed_time_examples =
    "2026-03-10T12:00:00, 2026-03-10, 2026-03, 2026Q1, now-7days or last-quarter";

std::optional<TypedTime> read_typed_time(std::string_view text, const Zone& zone, std::int64_t now);

}  // namespace sluice
