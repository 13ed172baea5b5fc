#include "actions/cancel/canceller.hpp"

#include <algorithm>
#include <filesystem>

#include "actions/cancel/cancel_letter.hpp"
#include "actions/cancel/slurm_control.hpp"
#include "alerts/wording.hpp"
#include "base/error.hpp"

namespace sluice {

namespace fs = std::filesystem;

Canceller::Canceller(const Section& site, const Section& section, UserMailer* mailer)
    : section_{section}, rules_{section}, mailer_{mailer}, folder_{section.text("jobid_cache_path")} {
    std::error_code ignored;
    if (!folder_.empty() && !fs::is_directory(folder_, ignored))
        fail_usage("{}: {} is not a folder", section.place("jobid_cache_path"), folder_);
    if (folder_.empty()) folder_ = site.text("violation-logs-path");
    if (!mailer) return;
    admins_ = addresses_in(section, "admin_emails");
    for (const Stage stage : stages_in(rules_))
        templates_.try_emplace(stage, site, section, template_key(section, stage));
}

std::string_view Canceller::text_of(Action action) {
    switch (action) {
        case Action::undecided: break;
        case Action::unmeasured: return "spared: no fresh data for all its GPUs";
        case Action::other_component: return "spared: not every component is known to be idle";
        case Action::scrontab: return "spared: it is a scrontab job";
        case Action::origin_unknown: return "spared: it may be a scrontab job";
        case Action::suspended: return "spared: it was suspended, or its record is old";
        case Action::warning_in_doubt: return "spared: its warning may not have arrived";
        case Action::over_limit: return "spared for now: max-cancellations-per-run";
        case Action::mass_mail: return "spared: too many users look idle at once";
        case Action::no_longer_running: return "spared: no longer running";
        case Action::would_warn: return "would warn";
        case Action::warned: return "warned";
        case Action::warning_failed: return "warning failed";
        case Action::would_cancel: return "would cancel";
        case Action::kept_by_config: return "not cancelled: do_not_cancel";
        case Action::cancelled: return "cancelled";
        case Action::cancel_failed: return "failed";
    }
    return "";
}

CancelState Canceller::read_state(const Finding& finding, std::set<std::string>& claimed_caches) const {
    return {folder_, finding, rules_.sliding_warning_s.has_value(), claimed_caches};
}

// The jobs that are due, less those that were seen to work in every part.
std::vector<Canceller::Case> Canceller::idle_cases(const Finding& finding, CancelState& state,
                                                   CancelContext& context) const {
    std::vector<Case> cases;
    for (CancelTarget& target : targets_among(finding.suspects)) {
        if (const auto stage = state.due(target.job, rules_, context.now))
            cases.push_back({{std::move(target), *stage}});
    }
    std::vector<DueJob*> due;
    due.reserve(cases.size());
    for (Case& each : cases) due.push_back(&each);
    measure_idleness(due, rules_, state, context);

    const auto is_busy = [&](const KeptJob& part) { return !rules_.is_idle(part.gpus, part.score); };
    for (Case& each : cases) {
        if (std::none_of(each.parts.begin(), each.parts.end(), is_busy)) continue;
        state.note_busy(each.job, each.stage, context.now);
        each.action = Action::other_component;
    }
    std::erase_if(cases, [&](const Case& each) { return std::all_of(each.parts.begin(), each.parts.end(), is_busy); });
    return cases;
}

// Cancelling one component can end them all, also those that the section does not look at.
void Canceller::spare_incomplete(std::vector<Case>& cases, CancelContext& context) {
    JobNumbers leaders;
    for (const Case& each : cases) {
        if (each.is_heterogeneous() && each.action == Action::undecided)
            leaders[each.job.cluster()].insert(each.job.order.number);
    }
    KnownComponents components;
    try {
        components = {leaders, context.components};
    } catch (const Error& error) {
        context.failures.push_back(fmt::format("heterogeneous jobs are spared: {}", error.what()));
    }
    for (Case& each : cases) {
        if (!components.are_all_in(each)) each.action = Action::other_component;
    }
}

// scancel disables the user's scrontab entry, so none of its later jobs would run either.
Canceller::Action Canceller::spare_by_origin(const KeptJob& job, CancelContext& context) {
    if (context.clusters_without_scontrol.contains(job.cluster())) return Action::origin_unknown;
    try {
        const JobOrigin origin = origin_of(job);
        if (origin == JobOrigin::unknown_to_controller) return Action::no_longer_running;
        return origin == JobOrigin::scrontab ? Action::scrontab : Action::undecided;
    } catch (const Error& error) {
        context.clusters_without_scontrol.insert(job.cluster());
        context.failures.push_back(fmt::format("idle jobs on {} are spared, since they may be scrontab jobs: {}",
                                               job.cluster(), error.what()));
        return Action::origin_unknown;
    }
}

// Undecided if nothing speaks against the step that is due.
Canceller::Action Canceller::reason_to_spare(const Case& each, const CancelState& state, CancelContext& context) const {
    if (!each.is_measured) return Action::unmeasured;
    // Its GPUs were idle while it stood still, and accounting does not say when that was.
    const auto stood_still = [&](const KeptJob& part) { return context.read_at - part.start - part.elapsed_s > 60; };
    if (std::any_of(each.parts.begin(), each.parts.end(), stood_still)) return Action::suspended;
    if (state.is_in_doubt(each.job, each.stage)) return Action::warning_in_doubt;
    if (!context.has_live_accounting || section_.flag("cancel_scrontab_jobs")) return Action::undecided;
    return spare_by_origin(each.job, context);
}

// The notice is on disk before scancel runs, so a later run can send it if this one never sees the job end.
void Canceller::cancel_with_notice(const Case& each, const Finding& finding) const {
    QueuedMail notice = compose({&each}, finding);
    notice.state = QueuedMail::State::unconfirmed;
    mailer_->queue_notice(notice);
    try {
        request_cancellation(each);
    } catch (const Error&) {
        // If the user ends the job later, that is no cancellation of ours.
        if (is_still_running(each)) mailer_->withdraw_notices(notice.cluster, notice.jobs);
        throw;
    }
    await_cancellation(each);
}

Canceller::Action Canceller::cancel(const Case& each, const Finding& finding, CancelState& state,
                                    CancelContext& context) const {
    const KeptJob& job = each.job;
    const bool is_disabled = section_.flag("do_not_cancel");
    if (!is_disabled && context.cancellations_left-- <= 0) {
        if (is_live() && !is_sliding(each.stage)) state.note_begun(job, each.stage, context.now);
        return Action::over_limit;
    }
    if (!is_live()) return is_disabled ? Action::kept_by_config : Action::would_cancel;
    const auto record = [&](std::string_view event, std::string_view detail) {
        audit(context.site.text("violation-logs-path"), {job.cluster(), job.id, job.user}, event, detail,
              context.telemetry.zone);
    };
    try {
        if (!is_still_running(each)) return Action::no_longer_running;
        state.note_begun(job, each.stage, context.now);
        state.save();
        record(is_disabled ? "do_not_cancel" : "cancelling",
               fmt::format("{}: {} of {} GPUs idle, {}", section_.name(), job.score, job.gpus, name_of(each.stage)));
        if (!is_disabled) cancel_with_notice(each, finding);
    } catch (const Error& error) {
        context.failures.push_back(
            fmt::format("job {} on {} may not be cancelled: {}", job.id, job.cluster(), error.what()));
        record("failed", error.what());
        return Action::cancel_failed;
    }
    state.note_done(job, each.stage, context.now, job.score);
    state.save();
    if (!is_disabled) record("cancelled", "confirmed by sacct");
    return is_disabled ? Action::kept_by_config : Action::cancelled;
}

// Without state, as under --no-emails-to-users, only the job's age keeps a copy from going on every run.
bool Canceller::would_repeat_a_copy(const Case& each) const {
    if (!mailer_ || mailer_->rules().to_users) return false;
    const Maybe from_s = each.stage == Stage::first_warning ? rules_.first_warning_s : rules_.second_warning_s;
    return is_sliding(each.stage) || each.job.elapsed_s >= from_s.value_or(0) + rules_.period_s;
}

bool Canceller::needs_mail(const Case& each) const {
    if (!is_cancel(each.stage)) return each.action == Action::undecided;
    return each.action == Action::cancelled || each.action == Action::kept_by_config ||
           (each.action == Action::would_cancel && mailer_ && mailer_->is_dry_run());
}

// One message, about one user's cases of one stage.
QueuedMail Canceller::compose(const std::vector<const Case*>& own, const Finding& finding) const {
    const Stage stage = own.front()->stage;
    std::vector<KeptJob> jobs;
    jobs.reserve(own.size());
    for (const Case* each : own) jobs.push_back(each->job);
    const bool is_copied = is_cancel(stage) || section_.flag("warnings_to_admin");
    QueuedMail mail = mailer_->compose(QueuedMail::Kind::notice, finding, cancel_letter(stage, jobs, section_),
                                       templates_.at(stage), is_copied ? admins_ : std::vector<std::string>{});
    for (std::size_t i = 0; is_cancel(stage) && i < own.size(); ++i) {
        for (const KeptJob& part : own[i]->parts) mail.jobs.push_back({part.id, part.number.value_or(0), part.start});
    }
    // The site's templates speak of cancelling whatever the section says.
    if (section_.flag("do_not_cancel")) {
        mail.body = mail.body.after_note(
            is_cancel(stage)
                ? "Nothing was cancelled, since the section has do_not_cancel. The user did not get this message."
                : "Automatic cancelling is switched off at present. What this message says about\n"
                  "cancelling applies only if it is switched on while these jobs run.");
    }
    return mail;
}

void Canceller::tell_of_cancellation(const std::vector<Case*>& own, const Finding& finding) const {
    if (!mailer_) return;
    QueuedMail notice = compose({own.begin(), own.end()}, finding);
    if (!section_.flag("do_not_cancel")) return mailer_->queue_notice(std::move(notice));
    notice.jobs.clear();
    mailer_->queue_copy(std::move(notice));
}

void Canceller::warn(const std::vector<Case*>& own, const Finding& finding, CancelState& state, std::int64_t now) {
    const Stage stage = own.front()->stage;
    std::optional<CancelState> before;
    const BeforeSend note_begun = [&] {
        if (!is_live()) return;
        before = state;
        for (const Case* each : own) state.note_begun(each->job, stage, now);
        state.save();
    };
    using enum MailSender::Result;
    const auto result =
        mailer_ ? mailer_->send_warning(compose({own.begin(), own.end()}, finding), note_begun) : not_sent;
    for (Case* each : own)
        each->action = !is_live() ? Action::would_warn : result == delivered ? Action::warned : Action::warning_failed;
    if (!before) return;
    if (result == not_sent) state = *before;
    for (std::size_t i = 0; result == delivered && i < own.size(); ++i)
        state.note_done(own[i]->job, stage, now, own[i]->job.score);
    state.save();
}

void Canceller::write_to_users(Stage stage, std::vector<Case>& cases, const Finding& finding, CancelState& state,
                               std::int64_t now) {
    std::map<std::string, std::vector<Case*>> by_user;
    for (Case& each : cases) {
        if (each.stage == stage && needs_mail(each)) by_user[each.job.user].push_back(&each);
    }
    for (const auto& [user, own] : by_user)
        is_cancel(stage) ? tell_of_cancellation(own, finding) : warn(own, finding, state, now);
}

void Canceller::spare_if_mass_mail(std::vector<Case>& cases, const Finding& finding) const {
    std::set<std::string_view> users;
    for (const Case& each : cases) {
        if (each.action == Action::undecided) users.insert(each.job.user);
    }
    if (!mailer_ || !mailer_->refuses_mass_mail(finding, section_, std::ssize(users))) return;
    for (Case& each : cases) {
        if (each.action == Action::undecided) each.action = Action::mass_mail;
    }
}

void Canceller::run(Finding& finding, CancelContext& context) {
    CancelState state = read_state(finding, context.claimed_caches);
    std::vector<Case> cases = idle_cases(finding, state, context);
    spare_incomplete(cases, context);
    for (Case& each : cases) {
        if (each.action == Action::undecided) each.action = reason_to_spare(each, state, context);
    }
    spare_if_mass_mail(cases, finding);
    for (Case& each : cases) {
        if (each.action != Action::undecided) continue;
        if (is_cancel(each.stage)) {
            each.action = cancel(each, finding, state, context);
        } else if (would_repeat_a_copy(each)) {
            each.action = Action::would_warn;
        }
    }
    for (const Stage stage : stages_in(rules_)) write_to_users(stage, cases, finding, state, context.now);
    state.prune(finding.suspects, context.now);
    if (is_live()) state.save();
    fill_table(cases, finding);
}

void Canceller::fill_table(const std::vector<Case>& cases, Finding& finding) {
    if (!finding.suspects.empty())
        finding.why_empty = fmt::format("none of the {} is both due to be checked and idle",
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
                                      {std::string{text_of(each.action)}}});
    }
}

}  // namespace sluice
