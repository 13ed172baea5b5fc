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

// What every host is told for one step of an ingest.
struct IngestOrder {
    enum class Step : std::uint8_t { load, deduplicate, attach_telemetry, end };

    Step step = Step::end;
    RunSpec spec;
    std::string folder;
    bool deflates = false;
    WorkPlan work;
    // For loading. By unit: its name in the manifest, if it can be met again, and how many of its records are stored.
    std::vector<std::pair<std::string, std::int64_t>> progress;
    ExternalSummaries external;
    bool fails_on_bad_records = false;
    bool corrects_telemetry = false;  // the logs replace stored figures, and do not just add to them

    template <class Archive>
    void serialize(Archive& archive) {
        archive(step, spec, folder, deflates, work, progress, external, fails_on_bad_records, corrects_telemetry);
    }
};

// What is ready to be committed.
struct Checkpoint {
    std::vector<Segment> segments;
    std::map<std::string, std::int64_t> records_read;
    bool is_last = false;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(segments, records_read, is_last);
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

// Cuts the input into units that are the same for any number of hosts, and gives each host a run of neighbouring ones
// that the store lacks, so that the segments can stand in the input's order.
void plan_load(IngestOrder& order, const std::map<std::string, std::int64_t>& records_read, std::size_t hosts);

// `hand_over` gets a batch at least every few seconds, and soon after `should_stop`. It may throw.
LoadTotals load_share(const IngestOrder& order, std::size_t host_index, const Tick& tick,
                      const std::function<bool()>& should_stop, const std::function<void(Checkpoint)>& hand_over);

}  // namespace sluice
