// --email, with the cancelling that it allows, --report and --dry-run: checked before the run, and carried out after
// it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actions/cancel/canceller.hpp"
#include "actions/mail/user_mailer.hpp"
#include "app/command_line.hpp"
#include "app/setup.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "report/finding_report.hpp"

namespace sluice {

// The keys that a section must still get before --email can use it.
std::vector<std::string> keys_lacking_to_mail(const Section& site, const AlertSection& alert);
// An Error if the top level lacks one.
void require_keys_to_mail_users(const Section& site);
void require_keys_to_mail_reports(const Section& site);

class Mailing {
public:
    Mailing(const CommandLine& line, const Setup& setup, Log& log);

    // Also fills in the tables of --cancel-zero-gpu-jobs.
    void act_on(std::vector<Finding>& findings);
    // In place of `act_on`, when accounting showed only the caller's own jobs.
    void refuse_private_view(std::vector<Finding>& findings);
    void mail_report(const std::vector<Finding>& findings, const ReportContext& context);
    // Logs how it went, and in a dry run prints the messages.
    ExitStatus finish();
    const MailSender* sender() const { return sender_ ? &*sender_ : nullptr; }

private:
    struct SectionTemplate {
        Template text;
        const Section* section;
    };

    bool can_mail(const AlertSection& alert);
    void prepare_section(const AlertSection& alert);
    Canceller* canceller_of(const Finding& finding);
    void prepare_mailer();
    bool has_outbox() const;
    bool is_workday_today();
    std::optional<Section> section_of(const QueuedMail& mail);
    void act_on_each(std::vector<Finding>& findings);
    void keep_reports(std::vector<QueuedMail> unsent);
    void prepare_report();

    const CommandLine& line_;
    const Setup& setup_;
    Log& log_;
    std::optional<MailSender> sender_;
    std::optional<UserMailer> mailer_;
    std::optional<bool> is_workday_;  // once it has mattered
    std::map<std::string, std::optional<Section>> sections_of_old_mail_;
    // All three by section.
    std::map<std::string, const Section*> joined_;  // into one letter for each user
    std::map<std::string, SectionTemplate> templates_;
    std::map<std::string, Canceller> cancellers_;
    std::vector<std::string> failures_;
    // By recipient, the sections whose tables they get; none: all.
    std::map<std::string, std::vector<std::string>> readers_;
    std::string preview_;
    ExitStatus status_ = ExitStatus::done;
};

}  // namespace sluice
