// The pending jobs that have waited longest.
#include "alerts/overviews/top_jobs_overview.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class LongestQueued final : public TopJobsOverview {
public:
    explicit LongestQueued(const AlertSetup& setup) : TopJobsOverview{setup, {col::user}, Jobs::pending} {
        // A job is known to have waited only for as long as its dump saw it.
        const double now = real_of(context().now);
        const Expr is_stale = is_known(col::seen_until) && greater(col::submit, col::seen_until) < now - fresh_dump_s;
        const auto days_since = [&](Col time) {
            return rounded((when(is_stale, col::seen_until, now) - time) / day_s);
        };
        where(bounding(Reach::kind,
                       that("it is no array, and its submission is known",
                            "it is an array, or its submission is unknown", !is_in_array() && is_known(col::submit))));
        where(at_least("days since its submission", days_since(col::submit), 3));
        best_ = top(1, {days_since(col::submit), {when(is_known(col::eligible), days_since(col::eligible), -1)}});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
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
            .reports_waits = true,
            .make = make_alert<LongestQueued>};
}

}  // namespace sluice
