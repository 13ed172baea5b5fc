// The three reports of record holders, with one job for each user: the largest, and the longest waiting.
#include "alerts/job_list_alert.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class RecordJobs : public Alert {
public:
    using Alert::Alert;

protected:
    std::vector<KeptJob> best_of_each_user(const Groups& groups) const {
        std::vector<KeptJob> jobs;
        for (const auto& [name, user] : groups) jobs.insert(jobs.end(), user[best_].begin(), user[best_].end());
        std::stable_sort(jobs.begin(), jobs.end(),
                         [](const KeptJob& a, const KeptJob& b) { return a.score > b.score; });
        jobs.resize(std::min(jobs.size(), overview_rows));
        return jobs;
    }

    Top best_ = declare_top(1);
};

class LargestJobs final : public RecordJobs {
public:
    LargestJobs(const AlertSetup& setup, bool is_gpu) : RecordJobs{setup}, is_gpu_{is_gpu} {}

    void add(const MeasuredJob& job, Fold& fold) const override {
        const std::int64_t size = (is_gpu_ ? job.gpus() : job.record().cores).value_or(0);
        if (size == 0) return;
        Group& user = fold[job.record().user];
        // Asked first, so that few summaries are decoded.
        if (!user.would_keep(best_, size, job)) return;
        const auto gpu = is_gpu_ ? job.gpu() : std::nullopt;
        user.offer(best_, size, job, gpu ? gpu_figures(job, *gpu) : Figures{is_gpu_ ? -1 : job.cpu_pct().value_or(-1)});
    }

    void judge(const Groups& groups, Finding& finding) const override {
        const std::vector<KeptJob> jobs = best_of_each_user(groups);
        const JobColumn cpu{{"cpu_efficiency_pct", "CPU-Eff"}, [](const KeptJob& job) {
                                return job.figures[0] < 0 ? Cell{} : whole_cell(job.figures[0], "%");
                            }};
        std::vector<JobColumn> columns{
            of::id(),
            of::user(),
            of::cluster(),
            is_gpu_ ? of::gpus() : of::cores(),
            of::nodes(),
            is_gpu_ ? of::cores() : of::gpus(),
            {{"state", "State"},
             [](const KeptJob& job) {
                 return Cell{name_cell(job.state).value, std::string{state_code(job.state)}};
             }},
            of::partition(),
            {{"hours", "Hours"}, [](const KeptJob& job) { return brief_cell(job.hours(), "", 2); }},
            is_gpu_ ? of::gpu_efficiency() : cpu};
        if (is_gpu_) columns.push_back(of::gpu_bound());
        if (std::any_of(jobs.begin(), jobs.end(), has_gpu_bound)) finding.notes.emplace_back(upper_bound_note);
        finding.table = table_of(jobs, columns);
    }

private:
    bool is_gpu_;
};

class LongestQueued final : public RecordJobs {
public:
    using RecordJobs::RecordJobs;

    void add(const MeasuredJob& /*job*/, Fold& /*fold*/) const override {}

    void add_pending(const MeasuredJob& job, Fold& fold) const override {
        const Job& record = job.record();
        if (!record.submit || contains(record.id_text, "_") || days_since(*record.submit) < 3) return;
        const double eligible_days = record.eligible ? real_of(days_since(*record.eligible)) : -1;
        fold[record.user].offer(best_, days_since(*record.submit), job, {eligible_days});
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

private:
    std::int64_t days_since(std::int64_t time) const { return round_even(ratio(circumstances().now - time, 86400)); }
};

}  // namespace

AlertKind most_cores() {
    return {.flag = "most-cores",
            .help = "The jobs with the most cores",
            .title = "Jobs with the Most CPU-Cores (1 Job per User)",
            .needs = needs_cpu_use,
            .make = make_alert<LargestJobs, false>};
}

AlertKind most_gpus() {
    return {.flag = "most-gpus",
            .help = "The jobs with the most GPUs",
            .title = "Jobs with the Most GPUs (1 Job per User)",
            .needs = needs_gpu_use,
            .make = make_alert<LargestJobs, true>};
}

AlertKind longest_queued() {
    return {.flag = "longest-queued",
            .help = "The jobs that have waited longest",
            .title = "Longest Queue Times (1 job per user, ignoring job arrays, 3+ days)",
            .columns = {{Field::submit}},
            .make = make_alert<LongestQueued>};
}

}  // namespace sluice
