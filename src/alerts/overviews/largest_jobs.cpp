// The jobs with the most cores or GPUs.
#include "alerts/overviews/top_jobs_overview.hpp"

namespace sluice {
namespace {

namespace of = job_column;

class LargestJobs final : public TopJobsOverview {
public:
    LargestJobs(const AlertSetup& setup, bool is_gpu) : TopJobsOverview{setup}, is_gpu_{is_gpu} {
        const ResourceUse use = is_gpu ? gpu() : cpu();
        where(bounding(Reach::kind, that("it had some", "it had none", use.units > 0)));
        best_ = top(1, {use.units, gpu_figures(use)});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        const std::vector<KeptJob> jobs = best_of_each_user(groups);
        const JobColumn cpu_efficiency{{"cpu_efficiency_pct", "CPU-Eff"}, [](const KeptJob& job) {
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
            is_gpu_ ? of::gpu_efficiency() : cpu_efficiency};
        if (is_gpu_) columns.push_back(of::gpu_bound());
        if (std::any_of(jobs.begin(), jobs.end(), has_gpu_bound)) finding.notes.emplace_back(upper_bound_note);
        finding.table = table_of(jobs, columns);
    }

private:
    bool is_gpu_;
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

}  // namespace sluice
