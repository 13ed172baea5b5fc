// Adds accounting and telemetry to a store. Each of its steps leaves a store that gives right answers:
//
// 1. Load: the hosts append the input's records, repeats and all. Rank 0 commits after every segment.
// 2. Deduplicate: the losing records of a repeated attempt are taken out, so that readers need not look for them.
// 3. Attach telemetry: its sums are added to the stored jobs.
// 4. Compact: old jobs are removed if asked, and small segments are merged.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "engine/ingest/removal.hpp"
#include "engine/ingest/zone.hpp"
#include "engine/run.hpp"
#include "ranks/team.hpp"

namespace sluice {

struct IngestRequest {
    std::string folder;
    bool deflates = false;
    bool rereads = false;  // also what the store has already
    bool fails_on_bad_records = false;
    std::optional<Removal> removal;
    std::function<bool()> should_stop = [] { return false; };
};

struct IngestOutcome {
    Outcome run;                   // its counts and warnings
    std::int64_t known_files = 0;  // in the store already, and not read
    std::int64_t rows_before = 0;
    RemovalSurvey removed;
    ZoneCorrection rezoned;
    ZoneCorrection redated;                    // from the other order of day and month
    std::int64_t rows_with_new_telemetry = 0;  // got telemetry, or better
    Manifest manifest;
    std::vector<std::string> notices;  // of what no report of the stored jobs will miss
};

// On rank 0. If told to stop, it commits what it has and throws an Error that says so.
IngestOutcome lead_ingest(Link& link, const Request& request, const IngestRequest& ingest, const Progress& progress);

// On every other host rank.
void serve_ingest(Team& team);

}  // namespace sluice
