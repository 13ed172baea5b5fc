// A host rank's share of the accounting input, read as often as the run needs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/input/input_survey.hpp"
#include "engine/input/record_set.hpp"
#include "engine/input/work_plan.hpp"
#include "model/batch.hpp"
#include "model/faults.hpp"
#include "model/node_load.hpp"
#include "model/threads_per_core.hpp"
#include "store/segment_reader.hpp"

namespace sluice {

struct ReadTotals {
    std::int64_t records = 0;
    std::int64_t stray_steps = 0;
    std::int64_t continued_lines = 0;
    Faults rejected;
    Faults incomplete;
    Faults in_other_zones;                     // repeated records whose times are hours off
    std::map<std::uint32_t, ByteRange> owned;  // by unit
    std::map<std::uint32_t, std::int64_t> records_by_file;
    std::map<std::uint32_t, Fault> first_fault_by_file;

    void merge(ReadTotals&& other);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(records, stray_steps, continued_lines, rejected, incomplete, in_other_zones, owned, records_by_file,
                first_fault_by_file);
    }
};

class JobReader {
public:
    // Without a host, it reads all of the input.
    JobReader(const WorkPlan& plan, std::optional<std::size_t> host_index, const Zone& zone, Tick tick)
        : plan_{plan}, host_index_{host_index}, zone_{zone}, tick_{std::move(tick)} {}

    using Visit = std::function<void(Job&, RecordId)>;

    // For a visitor that keeps jobs beyond its call, or can do without them.
    struct Hooks {
        std::function<void()> before_text_goes = [] {};
        // If set, a segment of which no record is superseded is given to this in place of its jobs.
        std::function<void(BatchSource&)> take_batch = {};
        // What the run's measures depend on, which tells whether the stored ones still hold.
        const ThreadsPerCore* threads = nullptr;
        bool has_other_evidence = false;  // fresh telemetry, or summaries from outside the input
    };
    Hooks hooks;
    // Of the whole input, if the run needs it and some job has Slurm's energy.
    std::optional<NodeLoad> node_load;

    // Visits each job but for the superseded, in the order of the input. Within a segment, only the ids are in that
    // order.
    void read(const Visit& visit);
    // Visits all of one unit's jobs, and adds to the totals.
    void read_unit(std::uint32_t index, const Visit& visit);
    // What the reads so far have shown of this host's share.
    InputSurvey& survey() { return survey_; }
    // Once it is that of the whole input. From now on, a waiting job has its `seen_until`.
    void adopt_survey();
    // Adds the segments that the window spares the reading of to the survey.
    void survey_skipped_segments();
    // The latest moment that any record of a file speaks of. It reads the file through, once.
    Maybe find_horizon(std::uint32_t file);

    void supersede(RecordSet records) { superseded_ = std::move(records); }

    std::int64_t superseded_count() const { return superseded_.size(); }
    const std::string& file_of(RecordId record_id) const {
        return plan_.files[plan_.units[record_id >> 32].file].input.name;
    }
    bool may_hold_several_dumps() const { return plan_.files.size() != 1 || plan_.files[0].segment; }
    const Zone& zone() const { return zone_; }
    const ReadTotals& totals() const { return totals_; }

private:
    template <class Take>
    void scan_unit(std::uint32_t index, const Take& take);
    template <class Take>
    ScanResult scan_segment(std::uint32_t index, const Take& take);
    template <class Take>
    ScanResult scan_file(std::uint32_t index, const Take& take);
    SegmentContext context_for(const AccountingFile& source, std::uint32_t unit);
    void warn_of_cut(const Job& job, RecordId record_id);
    void fail_at_earlier_unit(std::uint32_t failed) const;

    const WorkPlan& plan_;
    std::optional<std::size_t> host_index_;
    const Zone& zone_;
    Tick tick_;
    RecordSet superseded_;
    ReadTotals totals_;
    InputSurvey survey_;
    bool is_surveyed_ = false;
    std::map<std::uint32_t, Maybe> horizons_;  // by file
    SegmentReader segments_;
    // By file, as first read, so that one which is rewritten between two reads is noticed.
    std::map<std::uint32_t, std::int64_t> modified_ns_;
};

}  // namespace sluice
