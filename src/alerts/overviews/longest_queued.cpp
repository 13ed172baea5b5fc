// The pending jobs that have waited longest.
#include "alerts/overviews/record_jobs.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class LongestQueued final : public RecordJobs {
public:
    using RecordJobs::RecordJobs;

    void add(const MeasuredJob& /*job*/, Fold& /*fold*/) const override {}

    void add_pending(const MeasuredJob& job, Fold& fold) const override {
        const Job& record = job.record();
        // A job is known to have waited only for as long as its dump saw it.
        const std::int64_t now = context().now;
        const std::int64_t until = record.reaches(now - fresh_dump_s) ? now : *record.seen_until;
        const auto days_since = [&](std::int64_t time) { return round_even(ratio(until - time, day_s)); };
        if (!record.submit || contains(record.id_text, "_") || days_since(*record.submit) < 3) return;
        const double eligible_days = record.eligible ? real_of(days_since(*record.eligible)) : -1;
        fold.of_user(job).offer(best_, days_since(*record.submit), job, {eligible_days});
    }

    void judge(const Groups& groups, Finding& finding) const override {
        finding.why_empty = "no job has been pending for three days";
        finding.table = table_of(
            best_of_each_user(groups),
            {of::id(),
             of::user(),
             of::cluster(),
             of::nodes(),
             {{"qos", "QOS"}, [](const KeptJob& job) { return name_cell(job.qos); }},
             of::partition(),
             {{"days_since_submit", "Submit", integer, "(Days)"}, [](const KeptJob& job) { return Cell{job.score}; }},
             {{"days_since_eligible", "Eligible", integer, "(Days)"},
              [](const KeptJob& job) { return job.figures[0] < 0 ? Cell{} : whole_cell(job.figures[0]); }}});
    }
};

}  // namespace

AlertKind longest_queued() {
    return {.flag = "longest-queued",
            .help = "The jobs that have waited longest",
            .title = "Longest Queue Times (1 job per user, ignoring job arrays, 3+ days)",
            .columns = {{Field::submit}},
            .minds_waits = true,
            .make = make_alert<LongestQueued>};
}

}  // namespace sluice
