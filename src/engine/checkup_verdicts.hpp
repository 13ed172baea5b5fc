// What the ranks' answers to a checkup mean.
#pragma once

#include <cstdint>
#include <vector>

#include "model/checks.hpp"
#include "ranks/checkup.hpp"

namespace sluice {

std::vector<RankRow> rank_rows(const std::vector<RankFacts>& ranks);

// MPI versions, clocks and cards.
void check_ranks(const std::vector<RankFacts>& ranks, std::vector<Check>& checks);

// Whether the telemetry can be read, and reaches up to `now` but not beyond `latest`.
void check_surveys(const std::vector<RankFacts>& ranks, const TelemetrySettings& settings, std::int64_t now,
                   Maybe latest, std::vector<Check>& checks);

}  // namespace sluice
