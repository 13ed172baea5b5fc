#include "actions/canceller.hpp"

#include <filesystem>

#include "accounting/jobstats_metrics.hpp"
#include "actions/cancel_letter.hpp"
#include "actions/slurm_control.hpp"
#include "alerts/wording.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view cancelled = "cancelled";
constexpr std::string_view kept_by_config = "not cancelled: do_not_cancel";
constexpr std::string_view would_cancel = "would cancel";

Lookback lookback_of(Stage stage) {
    return stage == Stage::sliding_warning  ? sliding_warning_span
           : stage == Stage::sliding_cancel ? sliding_cancel_span
                                            : whole_run;
}

}  // namespace

Canceller::Canceller(const Section& site, const Section& section, Postman* postman)
    : section_{section}, rules_{section}, postman_{postman}, folder_{section.text("jobid_cache_path")} {
    std::error_code ignored;
    if (!folder_.empty() && !fs::is_directory(folder_, ignored))
        fail_usage("{}: {} is not a folder", section.place("jobid_cache_path"), folder_);
    if (folder_.empty()) folder_ = site.text("violation-logs-path");
    if (!postman) return;
    admins_ = addresses_in(section, "admin_emails");
    for (const Stage stage : stages_in(section)) templates_.try_emplace(stage, site, section, template_key(stage));
}

// Prometheus first, since it is asked now; then the telemetry, if that was read recently enough.
void Canceller::measure(std::vector<Case>& cases, CancelContext& context) const {
    std::vector<WatchedJob> watched;
    std::vector<std::vector<Term>> questions;
    for (const Case& each : cases) {
        const Maybe limit_s = each.stage == Stage::sliding_warning  ? rules_.sliding_warning_s
                              : each.stage == Stage::sliding_cancel ? rules_.sliding_cancel_s
                                                                    : Maybe{};
        const std::int64_t run_s = std::max<std::int64_t>(1, context.now - each.job.start);
        watched.push_back({each.job.cluster(), each.job.number.value_or(0), "", each.job.gpus,
                           std::min(run_s, limit_s.value_or(run_s))});
        if (context.prometheus)
            questions.push_back(idleness_terms(watched.back(), *context.prometheus, context.telemetry.max_gap_s));
    }
    const auto budget = std::chrono::seconds{
        nearest(std::min(1.0, *section_.number("fraction_of_period")) * static_cast<double>(rules_.period_s))};
    const std::vector<Answer> answers =
        questions.empty() ? std::vector<Answer>{}
                          : ask_prometheus(*context.prometheus, questions, context.now,
                                           std::chrono::steady_clock::now() + budget, [](std::uint64_t) {});

    for (std::size_t i = 0; i < cases.size(); ++i) {
        KeptJob& job = cases[i].job;
        Maybe idle = answers.empty() ? Maybe{}
                                     : idle_gpus_from(watched[i], answers[i].points, *context.prometheus,
                                                      context.telemetry.min_coverage_ppm);
        if (!answers.empty() && !answers[i].problem.empty() && !is_listed(context.failures, answers[i].problem))
            context.failures.push_back(answers[i].problem);
        const double by_telemetry = job.figures[lookback_of(cases[i].stage)];
        // If the two disagree, the one that saw more work counts.
        if (by_telemetry >= 0 && context.now - context.read_at <= context.telemetry.max_gap_s)
            reduce(idle, nearest(by_telemetry));
        cases[i].is_measured = idle && job.number;
        job.score = idle.value_or(0);
        if (!cases[i].is_measured) {
            cases[i].action = "spared: no fresh data for all its GPUs";
        } else if (context.read_at - job.start - job.elapsed_s > 60) {
            // Its GPUs were idle while it stood still, and accounting does not say when that was.
            cases[i].action = "spared: it was suspended, or its record is old";
        }
    }
}

std::string Canceller::cancel(const Case& each, CancelState& state, CancelContext& context) const {
    const KeptJob& job = each.job;
    const bool is_pretence = section_.flag("do_not_cancel");
    if (!is_pretence && context.cancellations_left-- <= 0) {
        if (is_live() && !is_sliding(each.stage)) state.note_begun(job, each.stage, context.now);
        return "spared for now: max-cancellations-per-run";
    }
    if (!is_live()) return std::string{is_pretence ? kept_by_config : would_cancel};
    const auto record = [&](std::string_view event, std::string_view detail) {
        audit(context.site.text("violation-logs-path"), job, event, detail, context.telemetry.zone);
    };
    try {
        if (!is_still_running(job)) return "spared: no longer running";
        state.note_begun(job, each.stage, context.now);
        state.save();
        record(is_pretence ? "do_not_cancel" : "cancelling",
               fmt::format("{}: {} of {} GPUs idle, {}", section_.name(), job.score, job.gpus, name_of(each.stage)));
        if (!is_pretence) cancel_and_confirm(job);
    } catch (const Error& error) {
        context.failures.push_back(
            fmt::format("job {} on {} may not be cancelled: {}", job.id, job.cluster(), error.what()));
        record("failed", error.what());
        return "failed";
    }
    state.note_done(job, each.stage, context.now, job.score);
    state.save();
    if (!is_pretence) record(cancelled, "confirmed by sacct");
    return std::string{is_pretence ? kept_by_config : cancelled};
}

void Canceller::write_to_users(Stage stage, std::vector<Case>& cases, const Finding& finding, CancelState& state,
                               std::int64_t now) {
    std::map<std::string, std::vector<Case*>> by_user;
    for (Case& each : cases) {
        const bool is_news = is_cancel(stage)
                                 ? each.action == cancelled || each.action == kept_by_config ||
                                       (each.action == would_cancel && postman_ && postman_->post().is_dry_run())
                                 : each.action.empty();
        if (each.stage == stage && is_news) by_user[each.job.user].push_back(&each);
    }
    const bool keeps_state = is_live() && !is_cancel(stage);
    for (const auto& [user, own] : by_user) {
        std::vector<KeptJob> jobs;
        for (const Case* each : own) jobs.push_back(each->job);
        std::optional<CancelState> before;
        const LastCall note_begun = [&] {
            if (!keeps_state) return;
            before = state;
            for (const KeptJob& job : jobs) state.note_begun(job, stage, now);
            state.save();
        };
        using enum Postman::Result;
        const auto result = !postman_ ? not_sent
                                      : postman_->deliver(finding, cancel_letter(stage, jobs, section_),
                                                          templates_.at(stage), Postman::Limit::none, note_begun);
        if (is_cancel(stage)) continue;
        for (Case* each : own)
            each->action = !is_live() ? "would warn" : result == delivered ? "warned" : "warning failed";
        if (!before) continue;
        if (result == not_sent) state = *before;
        for (std::size_t i = 0; result == delivered && i < jobs.size(); ++i)
            state.note_done(jobs[i], stage, now, jobs[i].score);
        state.save();
    }
    if (postman_)
        postman_->send_copies(
            finding, is_cancel(stage) || section_.flag("warnings_to_admin") ? admins_ : std::vector<std::string>{});
}

void Canceller::run(Finding& finding, CancelContext& context) {
    if (rules_.sliding_warning_s && !section_.has("jobid_cache_path")) {
        context.failures.push_back(section_.place() +
                                   ": the sliding window is off, since it needs the key jobid_cache_path");
        rules_.sliding_warning_s.reset();
    }
    CancelState state{folder_, finding};
    std::vector<Case> cases;
    for (const KeptJob& job : finding.suspects) {
        if (const auto stage = state.due(job, rules_, context.now)) cases.push_back({job, *stage});
    }
    measure(cases, context);
    std::erase_if(cases, [&](const Case& each) {
        const bool is_busy = each.is_measured && !rules_.is_idle(each.job.gpus, each.job.score);
        if (is_busy) state.note_busy(each.job, each.stage, context.now);
        return is_busy;
    });
    for (Case& each : cases) {
        if (each.action.empty() && state.is_in_doubt(each.job, each.stage))
            each.action = "spared: its warning may not have arrived";
        if (each.action.empty() && is_cancel(each.stage)) each.action = cancel(each, state, context);
    }
    for (const Stage stage : stages_in(section_)) write_to_users(stage, cases, finding, state, context.now);
    state.prune(finding.suspects, context.now);
    if (is_live()) state.save();

    if (!finding.suspects.empty())
        finding.why_empty = fmt::format("none of the {} is both due for a look and idle",
                                        count_of(std::ssize(finding.suspects), "running GPU job"));
    finding.table.columns = {{"job_id", "JobID"},
                             {"user", "User"},
                             {"partition", "Partition"},
                             {"gpus", "GPUs", Column::Kind::integer},
                             {"idle_gpus", "GPUs-Unused", Column::Kind::integer},
                             {"hours", "Hours"},
                             {"stage", "Stage"},
                             {"action", "Action"}};
    for (const Case& each : cases) {
        finding.table.rows.push_back({{each.job.id},
                                      {each.job.user},
                                      name_cell(each.job.partition),
                                      {each.job.gpus},
                                      each.is_measured ? Cell{each.job.score} : Cell{},
                                      brief_cell(each.job.hours()),
                                      {std::string{name_of(each.stage)}},
                                      {each.action}});
    }
}

}  // namespace sluice
