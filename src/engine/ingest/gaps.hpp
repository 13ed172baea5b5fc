// Finds where a store's dumps end, so that no time is silently missing between them and what comes from sacct.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/zone.hpp"
#include "engine/ingest/rewrite.hpp"
#include "model/quantities.hpp"
#include "store/store.hpp"

namespace sluice {

// A small cluster may well go without a job for a shorter time.
constexpr std::int64_t least_told_gap_s = day_s + hour_s;

// By cluster. A dump saved with sacct -E has jobs that ended long after that time, but none submitted after it.
std::map<std::string, std::int64_t> last_submissions(StoreWriter& store, std::int64_t now, const Tick& tick);

std::string gap_warning(const std::string& cluster, const Window& gap, const Zone& zone);

// Of the clusters whose dumps end before the first time that came from sacct. It reads the store only if a segment
// from `first_new` on has older jobs than that.
std::vector<std::string> warn_of_gaps(StoreWriter& store, std::size_t first_new, const Zone& zone, const Tick& tick);

}  // namespace sluice
