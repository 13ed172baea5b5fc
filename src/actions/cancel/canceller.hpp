// Warns the owners of running jobs with idle GPUs, and later cancels those jobs.
//
// A job is touched only on fresh data that covers all its GPUs, and cancelled only after the last configured warning
// is known to have been delivered. Whatever is in doubt spares the job.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actions/cancel/cancel_evidence.hpp"
#include "actions/mail/user_mailer.hpp"

namespace sluice {

class Canceller {
public:
    // Without a mailer it only looks. With one, it loads the section's templates now.
    Canceller(const Section& site, const Section& section, UserMailer* mailer);

    // Turns the finding's suspects into a table of what was done. The caller holds the lock.
    void run(Finding& finding, CancelContext& context);

    // Where its state is kept; empty if nowhere.
    const std::string& folder() const { return folder_; }
    CancelState read_state(const Finding& finding, std::set<std::string>& claimed_caches) const;

private:
    enum class Action : std::uint8_t {
        undecided,
        unmeasured,
        other_component,
        suspended,
        scrontab,
        origin_unknown,
        warning_in_doubt,
        over_limit,
        mass_mail,
        no_longer_running,
        would_warn,
        warned,
        warning_failed,
        would_cancel,
        kept_by_config,
        cancelled,
        cancel_failed
    };

    struct Case : DueJob {
        Action action = Action::undecided;
    };

    static std::string_view text_of(Action action);

    bool is_live() const { return mailer_ && !mailer_->is_dry_run() && mailer_->rules().to_users; }
    std::vector<Case> idle_cases(const Finding& finding, CancelState& state, CancelContext& context) const;
    static void spare_incomplete(std::vector<Case>& cases, CancelContext& context);
    Action reason_to_spare(const Case& each, const CancelState& state, CancelContext& context) const;
    static Action spare_by_origin(const KeptJob& job, CancelContext& context);
    void spare_if_mass_mail(std::vector<Case>& cases, const Finding& finding) const;
    Action cancel(const Case& each, const Finding& finding, CancelState& state, CancelContext& context) const;
    void cancel_with_notice(const Case& each, const Finding& finding) const;
    QueuedMail compose(const std::vector<const Case*>& own, const Finding& finding) const;
    void tell_of_cancellation(const std::vector<Case*>& own, const Finding& finding) const;
    bool would_repeat_a_copy(const Case& each) const;
    bool needs_mail(const Case& each) const;
    void warn(const std::vector<Case*>& own, const Finding& finding, CancelState& state, std::int64_t now);
    void write_to_users(Stage stage, std::vector<Case>& cases, const Finding& finding, CancelState& state,
                        std::int64_t now);

    static void fill_table(const std::vector<Case>& cases, Finding& finding);

    const Section& section_;
    CancelRules rules_;
    UserMailer* mailer_;
    std::string folder_;  // of the state
    std::vector<std::string> admins_;
    std::map<Stage, Template> templates_;
};

}  // namespace sluice
