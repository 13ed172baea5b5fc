// What a host rank does with each job: select it, and give it to every alert or make it a row.
// A summary is decoded only for a selected job that something asks about, and then once for all.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "alerts/kind.hpp"
#include "engine/input/external_summaries.hpp"
#include "engine/input/job_reader.hpp"
#include "engine/job_rows.hpp"
#include "engine/request.hpp"
#include "jobstats/summary_decoder.hpp"
#include "model/explanation.hpp"
#include "telemetry/reduce/job_readings.hpp"

namespace sluice {

// What came before one section.
struct SectionTotals {
    std::int64_t jobs = 0;
    std::set<std::string> users;  // only if letters are written
    UnmeasuredCounts unmeasured;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(jobs, users, unmeasured);
    }
};

struct JobTotals {
    std::int64_t jobs = 0;  // each run once
    std::int64_t in_window = 0;
    std::int64_t selected = 0;
    UnmeasuredCounts unmeasured;  // finished, and lacking a measure that was needed
    std::int64_t nameless = 0;    // without a user
    Maybe earliest;
    Maybe latest;
    Faults damaged_summaries;
    Faults doubted;  // selected but for `Job::doubt`
    std::vector<SectionTotals> sections;
    ArrayRequests array_requests;
    std::set<std::string> places;  // "cluster/partition" of some jobs in the window

    void merge(JobTotals&& other);
    // Counts a segment's jobs and their times without a look at them.
    void add_span(const Segment& segment);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(jobs, in_window, selected, unmeasured, nameless, earliest, latest, damaged_summaries, doubted, sections,
                array_requests, places);
    }
};

class Analysis final : private JobContext {
public:
    // `readings` may be null.
    Analysis(const RunSpec& spec, const ExternalSummaries& external, JobReader& reader, JobReadings* readings);

    void add(Job& job, RecordId record_id);
    JobTotals& totals() { return totals_; }
    JobRows& rows() { return rows_; }
    std::vector<Explanation>& explanations() { return explanations_; }
    // By alert. It also completes the totals.
    std::vector<Groups> take_groups();

private:
    struct Running {
        std::unique_ptr<Alert> alert;
        bool lists_nodes;
        Fold fold;
        SectionTotals totals = {};
        std::vector<bool> has_user = {};
    };

    bool select(const Job& job, RecordId record_id, Checks checks);
    bool is_placed(const Job& job) const;
    void note_misplaced(const Job& job);
    const std::vector<Running*>& alerts_covering(const Job& job);
    bool is_for_alerts(const MeasuredJob& job, Checks checks);
    void identify(const Job& job);
    void feed_alerts(const MeasuredJob& job);
    void feed(const std::vector<Running*>& alerts, const MeasuredJob& job);
    void count_if_unmeasured(const MeasuredJob& job);
    void explain(MeasuredJob& job, const Trace& selection);
    const TelemetryReadings* telemetry_of(const Job& job, RecordId record_id);
    const Summary* summary_of(const Job& job) override;
    bool slurm_sees_gpus_of(const Job& job) override { return reader_.survey().gpu_nodes.could_show_work_of(job); }
    Maybe threads_per_core(const Job& job) override { return spec_.context.threads.of(job); }

    const RunSpec& spec_;
    const ExternalSummaries& external_;
    Summary lent_summary_;
    JobReader& reader_;
    JobReadings* readings_;
    TelemetryReadings both_readings_;  // from the logs and from a store
    Roster roster_;
    NameIds ids_;  // of the job in hand
    std::vector<Running> alerts_;
    std::vector<std::vector<Running*>> alerts_by_queue_;
    SummaryDecoder decoder_;
    RecordId record_id_ = 0;
    JobRows rows_;
    std::vector<Explanation> explanations_;
    JobTotals totals_;
};

}  // namespace sluice
