// The steps of an ingest that replace segments by better ones. The hosts call the first two together.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/ingest_load.hpp"
#include "engine/log_plan.hpp"
#include "engine/team.hpp"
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

// The unsettled segments, and those that may hold one of their runs.
std::vector<Segment> segments_to_settle(const Manifest& manifest);

// Each gives all hosts' rewrites on rank 0, which alone gives `logs` and gets `traffic`.
Rewrites settle_segments(Team& team, const IngestOrder& order);
Rewrites watch_segments(Team& team, const IngestOrder& order, LogPlan* logs, Traffic& traffic);

// Of a settled store: removes the jobs last seen before that time, merges small segments, and deflates those that
// should be. It commits as it goes.
void tidy_store(StoreWriter& store, Maybe remove_before, const Tick& tick);

}  // namespace sluice
