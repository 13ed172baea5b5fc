// Finds the stored jobs that a dump gave before with day and month exchanged, as after a wrong --date-order.
// Deduplication takes those for other attempts, since they lie months away.
#pragma once

#include <cstddef>
#include <map>
#include <set>

#include "base/zone.hpp"
#include "store/store.hpp"

namespace sluice {

// By their places in the manifest and in the segment.
using RowsBySegment = std::map<std::size_t, std::set<std::size_t>>;

// The segments from `first_fresh` on were just read in `zone`, and the rows are of those before them.
RowsBySegment find_swapped_dates(StoreWriter& store, std::size_t first_fresh, const Zone& zone, const Tick& tick);

}  // namespace sluice
