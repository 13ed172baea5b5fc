// Jobs that kept their GPUs after the work on them had ended.
#include "alerts/job_list_alert.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class IdleGpuTails final : public JobListAlert {
public:
    explicit IdleGpuTails(const AlertSetup& setup) : JobListAlert{setup} {
        const Expr tail_s = lesser(col::gpu_idle_tail_s, counted_s());
        admit();
        where(has_gpus());
        where(
            bounding(Reach::kind, that("it has ended, and was not interrupted", "it has not ended, or was interrupted",
                                       is(col::phase, Phase::ended) && !was_interrupted())));
        needs(unless(is_known(col::gpu_idle_tail_s), col::gpu_reason));
        where(that("its GPUs did some work", "its GPUs never worked", col::gpu_idle_tail_s < col::elapsed_s));
        where(at_least("minutes idle at the end", tail_s / 60, limit("tail_minutes")));
        where(that("its GPUs were idle at the end", "its GPUs worked to the end", tail_s > 0));
        flag(col::gpus * tail_s, {tail_s});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        std::vector<KeptJob> all_jobs;
        for (const Group& user : worst_first(groups)) {
            std::vector<KeptJob> jobs = jobs_of(user);
            std::ranges::stable_sort(jobs, std::greater{}, &KeptJob::score);
            all_jobs.insert(all_jobs.end(), jobs.begin(), jobs.end());
            if (!needs_letters()) continue;
            const Table own = table(jobs);
            Letter& letter =
                finding.letters.emplace_back(letter_about(jobs, own.without({"user", "partition", "emails"})));
            letter.tags["GPU-HOURS"] = text_of(brief_cell(waste_hours(user)));
            letter.log_rows = log_rows_of(own, {"JobID", "Partition", "GPUs", "Idle-Hours", "Idle-GPU-Hours"});
        }
        finding.table = table(all_jobs);
    }

private:
    Remark remark() const override {
        return {
            .topic = Remark::Topic::gpus,
            .vagueness = 1,
            .change = "end the job when its GPU work ends",
            .advice =
                "Look for a sleep, an open shell or a stuck process, and move any last steps to a job without GPUs.",
            .fact =
                [](const JobRefs& jobs) {
                    return fmt::format("the GPUs sat idle at the end, for up to {}",
                                       duration_text(round_even(most_over(jobs, figure(0)))));
                },
            .hours = scored_hours};
    }

    bool is_enough(double hours, Checks checks) const override {
        return checks.at_least("idle GPU-hours", hours, "gpu_hours_threshold", number("gpu_hours_threshold"));
    }

    static Table table(const std::vector<KeptJob>& jobs) {
        return table_of(jobs, {of::id(),
                               of::user(),
                               of::partition(),
                               of::gpus(),
                               of::real_hours(),
                               {{"idle_hours", "Idle-Hours", real},
                                [](const KeptJob& job) { return Cell{round_to(job.figures[0] / 3600, 1)}; }},
                               {{"idle_gpu_hours", "Idle-GPU-Hours", real},
                                [](const KeptJob& job) { return Cell{round_to(ratio(job.score, 3600), 1)}; }},
                               of::emails()});
    }
};

}  // namespace

AlertKind idle_gpu_tails() {
    return {
        .flag = "idle-gpu-tails",
        .help = "Jobs that kept their GPUs after the work had ended",
        .title = "GPUs Kept After the Work Had Ended",
        .log_folder = "idle_gpu_tails",
        .chart_title = "IDLE GPU TAILS",
        .needs = "--telemetry, or a store with it, that covers all of the job's GPUs to its end",
        .options = {{"tail_minutes", Option::Type::number, "60"}, {"gpu_hours_threshold", Option::Type::number, "0"}},
        .is_from_jds = false,
        .needs_profiles = true,
        .is_about_gpu_jobs = true,
        .wasted = Wasted::gpu,
        .waste_unit = "GPU-hours",
        .tags = {job_tags, {"GPU-HOURS"}},
        .is_site_wide = true,
        .make = make_alert<IdleGpuTails>};
}

}  // namespace sluice
