// The steps of an ingest that replace segments by better ones. The hosts call the first two together.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/ingest/load.hpp"
#include "engine/telemetry/telemetry_plan.hpp"
#include "ranks/team.hpp"
#include "store/store.hpp"

namespace sluice {

struct Rewrites {
    std::map<std::string, std::vector<Segment>> by_old_name = {};
    std::int64_t amended_rows = 0;
    Faults in_other_zones = {};

    template <class Archive>
    void serialize(Archive& archive) {
        archive(by_old_name, amended_rows, in_other_zones);
    }
};

// The unsettled segments, and those that may hold one of their attempts.
std::vector<Segment> segments_to_deduplicate(const Manifest& manifest);

// Each gives all hosts' rewrites on rank 0, which alone gives `logs` and gets `traffic`.
Rewrites deduplicate_segments(Team& team, const IngestOrder& order);
Rewrites attach_telemetry(Team& team, const IngestOrder& order, TelemetryPlan* logs, Traffic& traffic);

// Visits a segment's jobs in the order of its rows.
void read_segment(const std::string& folder, const Segment& segment, const Tick& tick,
                  const std::function<void(const Job&)>& visit);

// Replaces a settled segment by one without some jobs. `drops` is asked once for each, in order. The caller commits.
void drop_rows(StoreWriter& store, const Segment& segment, const Tick& tick,
               const std::function<bool(const Job&)>& drops);

// Of a settled store: merges small segments, and writes anew those of an older format or other settings. It commits as
// it goes.
void compact_store(StoreWriter& store, const Tick& tick);

}  // namespace sluice
