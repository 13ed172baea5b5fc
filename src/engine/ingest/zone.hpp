// Puts right a dump that was ingested in the wrong zone and has now been read again in the one that the user names.
//
// Deduplication would keep whichever record says more, and that is the wrong one if it has telemetry or seems to have
// been seen later. It also cannot match an attempt across a change of the clocks. So the earlier readings are taken out
// first.
#pragma once

#include <cstdint>

#include "engine/ingest/swapped_dates.hpp"
#include "store/store.hpp"

namespace sluice {

struct ZoneCorrection {
    std::int64_t rows = 0;
    std::int64_t rows_with_telemetry = 0;  // which was joined on the wrong times, and is gone
};

// Drops these rows, and commits.
ZoneCorrection drop_misdated(StoreWriter& store, const RowsBySegment& wrong_rows, const Tick& tick);

// Drops each settled row that is the same record as an unsettled one but for the zone of its times, and commits.
ZoneCorrection correct_zone(StoreWriter& store, const Tick& tick);

}  // namespace sluice
