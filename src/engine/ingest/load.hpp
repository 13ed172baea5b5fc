// One host's part in appending input to a store: it reads its units, decodes their summaries and writes segments.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/input/external_summaries.hpp"
#include "engine/input/job_reader.hpp"
#include "engine/request.hpp"
#include "store/manifest.hpp"

namespace sluice {

// A unit's names in the manifest, which are empty if it cannot be met again.
struct UnitProgress {
    std::string piece;
    std::string reading;       // of the piece with this window
    std::int64_t records = 0;  // that this reading has got through

    template <class Archive>
    void serialize(Archive& archive) {
        archive(piece, reading, records);
    }
};

// What every host is told for one step of an ingest.
struct IngestOrder {
    enum class Step : std::uint8_t { check_layouts, load, deduplicate, attach_telemetry, end };

    Step step = Step::end;
    RunSpec spec;
    std::string folder;
    SegmentSettings settings;
    WorkPlan work;
    std::vector<UnitProgress> progress;  // for loading, by unit
    ExternalSummaries external;
    bool fails_on_bad_records = false;
    bool corrects_telemetry = false;  // the logs replace stored figures, and do not just add to them

    template <class Archive>
    void serialize(Archive& archive) {
        archive(step, spec, folder, settings, work, progress, external, fails_on_bad_records, corrects_telemetry);
    }
};

// What is ready to be committed.
struct Checkpoint {
    std::vector<Segment> segments;
    std::map<std::string, std::int64_t> records_read;  // 0 for a reading that needs no line any more
    std::map<std::string, Window> covered;
    bool is_last = false;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(segments, records_read, covered, is_last);
    }
};

struct LoadTotals {
    ReadTotals read;
    std::int64_t rows = 0;
    Faults damaged_summaries;

    void merge(LoadTotals&& other) {
        read.merge(std::move(other.read));
        rows += other.rows;
        damaged_summaries.merge(other.damaged_summaries);
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(read, rows, damaged_summaries);
    }
};

// Cuts the input into units that are the same for any number of hosts, and gives each host a series of neighbouring
// ones that the store lacks, so that the segments can stand in the input's order.
void plan_load(IngestOrder& order, const Manifest& known, std::size_t hosts);

// The first dump that has units to load, but that the store has in the other order of day and month; or null.
const AccountingFile* find_dump_in_other_order(const IngestOrder& order, const Manifest& known);

// `hand_over` gets a batch at least every few seconds, and soon after `should_stop`. It may throw.
LoadTotals load_share(const IngestOrder& order, std::size_t host_index, const Tick& tick,
                      const std::function<bool()>& should_stop, const std::function<void(Checkpoint)>& hand_over);

}  // namespace sluice
