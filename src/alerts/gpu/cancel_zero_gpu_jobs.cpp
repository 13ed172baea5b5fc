// Finds the running GPU jobs that are old enough to be looked at. Warning and cancelling them is in actions/.
#include "alerts/gpu/cancel_rules.hpp"
#include "alerts/job_list_alert.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

Maybe seconds_of(const Section& section, std::string_view key) {
    const auto minutes = section.number(key);
    if (minutes && (*minutes <= 0 || *minutes > 1e6))
        fail_usage("{} must be above 0, and at most 1000000", section.place(key));
    return minutes ? Maybe{round_even(60 * *minutes)} : std::nullopt;
}

class CancelZeroGpuJobs final : public JobListAlert {
public:
    explicit CancelZeroGpuJobs(const AlertSetup& setup) : JobListAlert{setup, Jobs::running} {
        const CancelRules rules{section()};
        const auto idle_over = [&](Maybe span_s) {
            return of_record([this, span_s](const MeasuredJob& job) { return idle_gpus(job, span_s); });
        };
        where(scope().user_test());
        where(that("it is no short interactive session", "it is a short interactive session", !is_exempt()));
        flag(0, {idle_over(max_elapsed_s), idle_over(rules.sliding_warning_s), idle_over(rules.sliding_cancel_s)});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.suspects = jobs_in_order(groups);
        for (const KeptJob& job : finding.suspects)
            checks_of(job.user).that("this was decided here; see --cancel-zero-gpu-jobs --email --dry-run",
                                     "this is not decided here; see --cancel-zero-gpu-jobs --email --dry-run", false);
        finding.why_empty = "no GPU job is running" + scope().describe();
    }

private:
    // A job without a time limit is no short session.
    Expr is_exempt() const {
        const auto hours = section().number("max_interactive_hours");
        const auto gpus = section().number("max_interactive_gpus");
        if (!hours || !gpus) return 0;
        return col::is_interactive && is_known(col::time_limit_s) && col::time_limit_s <= 3600 * *hours &&
               col::gpus <= *gpus;
    }

    // Over the last `span_s`. Each of the job's GPUs must have been watched without a gap, and up to now.
    double idle_gpus(const MeasuredJob& job, Maybe span_s) const {
        if (!span_s || !job.telemetry() || std::ssize(job.telemetry()->watches) != job.gpus()) return -1;
        const std::int64_t since = std::max(*job.record().start, context().now - *span_s);
        double idle = 0;
        for (const GpuWatch& gpu : job.telemetry()->watches) {
            const bool is_fresh = gpu.last_seen >= context().now - context().max_gap_s && gpu.last_seen >= since;
            if (!is_fresh || gpu.unbroken_since > since) return -1;
            idle += gpu.last_busy >= since ? 0 : 1;
        }
        return idle;
    }
};

}  // namespace

CancelRules::CancelRules(const Section& section)
    : period_s{*seconds_of(section, "sampling_period_minutes")},
      first_warning_s{seconds_of(section, "first_warning_minutes")},
      second_warning_s{seconds_of(section, "second_warning_minutes")},
      cancel_s{seconds_of(section, "cancel_minutes")},
      sliding_warning_s{seconds_of(section, "sliding_warning_minutes")},
      sliding_cancel_s{seconds_of(section, "sliding_cancel_minutes")},
      least_busy_share{*section.number("gpu_frac_threshold")} {
    if (second_warning_s && !first_warning_s)
        fail_usage("{} needs the key first_warning_minutes too", section.place("second_warning_minutes"));
    if (!cancel_s && (!sliding_warning_s || !sliding_cancel_s))
        fail_usage("{} needs cancel_minutes, or the two sliding keys", section.place());
    if (!cancel_s && first_warning_s) {
        warnings.push_back(section.place("first_warning_minutes") + " has no effect without cancel_minutes");
        first_warning_s = second_warning_s = {};
    }
    if ((sliding_warning_s || sliding_cancel_s) &&
        (!sliding_warning_s || !sliding_cancel_s || !section.has("jobid_cache_path"))) {
        warnings.push_back(section.place() +
                           ": the sliding window is off, since it needs both its keys and jobid_cache_path");
        sliding_warning_s = sliding_cancel_s = {};
    }
    if (first_warning_s > second_warning_s.value_or(cancel_s.value_or(0)) || second_warning_s > cancel_s ||
        sliding_warning_s > sliding_cancel_s) {
        fail_usage("{} has its times out of order; each warning must come before the next step", section.place());
    }
    recheck_s = round_even(*section.number("warning_frac") * real_of(sliding_warning_s));
    asking_s = nearest(std::min(1.0, *section.number("fraction_of_period")) * static_cast<double>(period_s));
    // Above 1, a job with every GPU busy would count as idle.
    if (least_busy_share > 1) fail_usage("{} must be at most 1", section.place("gpu_frac_threshold"));
}

AlertKind cancel_zero_gpu_jobs() {
    using Type = Option::Type;
    return {.flag = "cancel-zero-gpu-jobs",
            .help = "Warn of running jobs with idle GPUs; with --email, really cancel them",
            .title = "Jobs with 0% GPU Utilization",
            .log_folder = "cancel_zero_gpu_jobs",
            .chart_title = "CANCEL JOBS WITH ZERO GPU UTILIZATION",
            .columns = {{Field::state}, {Field::start}, {Field::alloc_tres, Field::alloc_gres}},
            .options = {required_number("sampling_period_minutes", "15"),
                        {.key = "first_warning_minutes", .type = Type::number, .unconfigured = "60"},
                        {"second_warning_minutes", Type::number, "", "scond_warning_minutes"},
                        {.key = "cancel_minutes", .type = Type::number, .unconfigured = "120"},
                        {"sliding_warning_minutes", Type::number},
                        {"sliding_cancel_minutes", Type::number},
                        {"email_file_first_warning", Type::text},
                        {"email_file_second_warning", Type::text},
                        {"email_file_cancel", Type::text},
                        {"email_file_sliding_warning", Type::text},
                        {"email_file_sliding_cancel", Type::text},
                        {"jobid_cache_path", Type::text},
                        {"gpu_frac_threshold", Type::number, "1.0"},
                        {"max_interactive_hours", Type::number},
                        {"max_interactive_gpus", Type::number},
                        {"warning_frac", Type::number, "1.0"},
                        {"fraction_of_period", Type::number, "0.5"},
                        {"cancel_scrontab_jobs", Type::flag, "false"},
                        {"do_not_cancel", Type::flag, "false"},
                        {"warnings_to_admin", Type::flag, "false"}},
            .is_about_gpu_jobs = true,
            .wasted = Wasted::gpu,
            .cancels = true,
            .make = make_alert<CancelZeroGpuJobs>};
}

}  // namespace sluice
