#include "app/mailing.hpp"

#include <cstdio>
#include <ctime>
#include <filesystem>

#include "actions/cancel/cancel_letter.hpp"
#include "actions/chat/webhook.hpp"
#include "actions/mail/workdays.hpp"
#include "base/forwarding.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "config/config_file.hpp"
#include "engine/input/components.hpp"

namespace sluice {
namespace {

std::string preview_of(const Message& message, const Section& site) {
    std::string text = fmt::format("\n{:=<72}\nFrom: {}\nTo: {}\nSubject: {}\n\n", "=== Not sent (--dry-run) ",
                                   site.text("sender"), message.to, printable(message.subject));
    for (std::string_view rest = message.body.text; !rest.empty();) text.append(take_line(rest)).append("\n");
    return text;
}

void require(const Section& site, std::string_view flag, std::vector<std::string_view> keys) {
    std::erase_if(keys, [&](std::string_view key) { return site.has(key); });
    if (!keys.empty()) fail_usage("{}: {} needs {} at the top level", site.place(), flag, join(keys, " and "));
}

void warn_of_uncopied_sections(const CommandLine& line, const Setup& setup, Log& log) {
    std::vector<std::string> names;
    for (const AlertSection& alert : setup.request.spec.alerts) {
        const std::string name = alert.section.name();
        if (!line.email || name.empty() || alert.kind().is_overview() || is_listed(names, name)) continue;
        if (alert.section.list("admin_emails").empty()) names.push_back(name);
    }
    if (names.empty()) return;
    log.warning(
        fmt::format("--no-emails-to-users sends only the copies to admin_emails, which is not set for {}; "
                    "set it there, or under defaults",
                    some_of(names)));
}

}  // namespace

std::vector<std::string> keys_lacking_to_mail(const Section& site, const AlertSection& alert) {
    std::vector<std::string> missing{alert.kind().keys_to_mail.begin(), alert.kind().keys_to_mail.end()};
    if (alert.kind().cancels) {
        for (const Stage stage : stages_in(CancelRules{alert.section}))
            missing.push_back(template_key(alert.section, stage));
    } else if (!site.flag("one-letter-per-user")) {
        missing.emplace_back("email_file");
    } else if (alert.section.name().empty()) {
        missing.emplace_back("a place in the configuration");
    }
    std::erase_if(missing, [&](const std::string& key) { return alert.section.has(key); });
    return missing;
}

void require_keys_to_mail_users(const Section& site) {
    require(site, "--email", {"sender", "violation-logs-path"});
}

void require_keys_to_mail_reports(const Section& site) {
    require(site, "--report", {"sender"});
}

Mailing::Mailing(const CommandLine& line, const Setup& setup, Log& log) : line_{line}, setup_{setup}, log_{log} {
    if (line.email || line.report) {
        if (setup.site.file().empty())
            fail_usage("{} needs a configuration; name one with --config-file", line.email ? "--email" : "--report");
        std::function<void(const Message&)> show;
        if (line.dry_run) show = [this](const Message& message) { preview_ += preview_of(message, setup_.site); };
        sender_.emplace(smtp_transport(setup.site, setup.request.spec.zone(), setup.now), show);
    } else if (line.dry_run) {
        log.warning("--dry-run has no mail to show without --email or --report");
    }
    for (const AlertSection& alert : setup.request.spec.alerts) prepare_section(alert);
    if (line.no_emails_to_users && !line.no_emails_to_admins) warn_of_uncopied_sections(line, setup, log);
    if (line.report) prepare_report();
    if (line.email && has_outbox()) prepare_mailer();
    if (templates_.empty() && joined_.empty()) return;
    is_workday_today();
    if (setup.site.has("holidays-file") && setup.site.text("workday-method") != "file") {
        log.warning(setup.site.place("holidays-file") + " is not used, since workday-method is not file");
    }
}

// A section that is only good for a report is refused, and the others still go.
bool Mailing::can_mail(const AlertSection& alert) {
    if (!line_.email || alert.kind().is_overview()) return false;
    const std::vector<std::string> missing = keys_lacking_to_mail(setup_.site, alert);
    if (missing.empty()) return true;
    log_.error(fmt::format("{}: --email is refused for this section, which lacks {}",
                           alert.section.name().empty() ? "--" + alert.flag : alert.section.place(),
                           join(missing, ", ")));
    status_ = ExitStatus::usage;
    return false;
}

bool Mailing::has_outbox() const {
    std::error_code ignored;
    return setup_.site.has("violation-logs-path") &&
           std::filesystem::exists(Outbox::folder_in(setup_.site.text("violation-logs-path")), ignored);
}

bool Mailing::is_workday_today() {
    if (!is_workday_) is_workday_ = is_workday(setup_.site, setup_.request.spec.zone(), setup_.now);
    return *is_workday_;
}

void Mailing::prepare_mailer() {
    if (mailer_) return;
    require_keys_to_mail_users(setup_.site);
    const MailRules rules{setup_.now,
                          setup_.request.spec.context.days,
                          !line_.no_emails_to_users,
                          !line_.no_emails_to_admins,
                          line_.allow_mass_mail,
                          !setup_.request.spec.selection.filter.is_empty()};
    mailer_.emplace(setup_.site, setup_.request.spec.zone(), rules, *sender_);
}

void Mailing::prepare_section(const AlertSection& alert) {
    const Section& section = alert.section;
    const bool mails = can_mail(alert);
    if (mails) prepare_mailer();
    if (alert.kind().cancels) {
        for (const std::string& warning : CancelRules{section}.warnings) log_.warning(warning);
        cancellers_.try_emplace(section.name(), setup_.site, section, mails ? &*mailer_ : nullptr);
    } else if (mails) {
        addresses_in(section, "admin_emails");
        if (setup_.request.spec.context.joins_letters && !alert.kind().warns_once) {
            joined_[section.name()] = &section;
            return;
        }
        Template text = section.has("email_file") ? Template{setup_.site, section, "email_file"}
                                                  : Template{std::string{stall_wording}};
        templates_.try_emplace(section.name(), SectionTemplate{std::move(text), &section});
    }
}

void Mailing::prepare_report() {
    for (const AlertSection& alert : setup_.request.spec.alerts) {
        for (const std::string& reader : addresses_in(alert.section, "report_emails"))
            readers_[reader].push_back(alert.section.name());
    }
    for (const std::string& reader : addresses_in(setup_.site, "report-emails")) readers_[reader].clear();
    if (!readers_.empty()) return require_keys_to_mail_reports(setup_.site);
    if (!chat_services(setup_.site).empty()) return;
    log_.error(fmt::format("{}: --report needs report-emails at the top level, or report_emails in a section",
                           setup_.site.place()));
    status_ = ExitStatus::usage;
}

// The section's name is not enough to find it, since without a configuration no section has one.
Canceller* Mailing::canceller_of(const Finding& finding) {
    const auto found = cancellers_.find(finding.section);
    return found != cancellers_.end() && kind_of(finding.alert).cancels ? &found->second : nullptr;
}

// The run has read only the sections of the alerts that it names, and of those only the enabled ones.
std::optional<Section> Mailing::section_of(const QueuedMail& mail) {
    for (const AlertSection& alert : setup_.request.spec.alerts) {
        if (alert.section.name() == mail.section) return alert.section;
    }
    if (const auto known = sections_of_old_mail_.find(mail.section); known != sections_of_old_mail_.end())
        return known->second;
    std::optional<Section> section;
    ConfigFile config{setup_.site.file()};
    for (const AlertKind& kind : alert_kinds()) {
        if (kind.flag == mail.alert && is_listed(config.section_names(kind.stems), mail.section))
            section = config.section(mail.section, kind.all_options());
    }
    return sections_of_old_mail_[mail.section] = section;
}

// Every new letter is in the outbox, in place of an older one, before the first is sent.
void Mailing::act_on(std::vector<Finding>& findings) {
    try {
        if (mailer_) mailer_->open();
    } catch (const Error& error) {
        failures_.emplace_back(error.what());
        for (Finding& finding : findings) {
            if (canceller_of(finding)) finding.why_empty = "it failed";
        }
        return;
    }
    act_on_each(findings);
    if (!mailer_) return;
    mailer_->queue_gathered();
    mailer_->send_all(
        {[this](const QueuedMail& mail) { return section_of(mail); }, [this] { return is_workday_today(); }});
    mailer_->close();
}

void Mailing::refuse_private_view(std::vector<Finding>& findings) {
    if (!mailer_) return act_on(findings);
    failures_.emplace_back(
        "no user is mailed and no job is cancelled, since sacct showed its caller only their own jobs; run sluice as a "
        "Slurm operator");
    for (Finding& finding : findings) {
        if (canceller_of(finding)) finding.why_empty = "it was refused";
    }
}

void Mailing::act_on_each(std::vector<Finding>& findings) {
    const Request& request = setup_.request;
    CancelContext context{setup_.site, request.spec.telemetry_settings, request.prometheus, setup_.now};
    context.has_live_accounting = request.is_live();
    context.components = [&](const JobNumbers& leaders, const auto& visit) {
        scan_for_components(request, leaders, visit);
    };
    context.cancellations_left = round_even(*setup_.site.number("max-cancellations-per-run"));
    for (Finding& finding : findings) {
        try {
            // The lock, and earlier sections, may have taken a while.
            context.now = line_.now.empty() ? std::time(nullptr) : setup_.now;
            if (Canceller* canceller = canceller_of(finding)) canceller->run(finding, context);
            if (const auto found = templates_.find(finding.section); found != templates_.end())
                mailer_->queue_letters(finding, found->second.text, *found->second.section);
            if (const auto found = joined_.find(finding.section); found != joined_.end())
                mailer_->gather_letters(finding, *found->second);
        } catch (const Error& error) {
            context.failures.emplace_back(error.what());
            finding.why_empty = "it failed";
        }
    }
    failures_ = std::move(context.failures);
}

// A report needs neither a history nor its lock, unless one has to wait.
void Mailing::keep_reports(std::vector<QueuedMail> unsent) {
    const bool sends_older = !mailer_ && has_outbox();
    if (!setup_.site.has("violation-logs-path") || (unsent.empty() && !sends_older)) return;
    try {
        OutboxDelivery delivery{setup_.site, setup_.request.spec.zone(), {setup_.now}, *sender_};
        if (sends_older) delivery.send_reports();
        for (QueuedMail& report : unsent) delivery.outbox().add(std::move(report));
    } catch (const Error& error) {
        sender_->note_warning(fmt::format("reports cannot wait in the outbox: {}", error.what()));
    }
}

void Mailing::mail_report(const std::vector<Finding>& findings, const ReportContext& context) {
    if (readers_.empty()) return;
    std::vector<QueuedMail> unsent;
    for (const auto& [reader, sections] : readers_) {
        std::vector<const Finding*> theirs;
        for (const Finding& finding : findings) {
            if (sections.empty() || is_listed(sections, finding.section)) theirs.push_back(&finding);
        }
        const std::string tables = framed_text(theirs, context);
        const std::string text = fmt::format("sluice, {}\nConfiguration: {}{}", context.zone.iso(setup_.now),
                                             setup_.site.file(), tables.empty() ? "\n\nNothing to report.\n" : tables);
        QueuedMail report;
        report.kind = QueuedMail::Kind::report;
        report.written = setup_.now;
        report.subject = "Cluster Utilization Report";
        report.body = Body::of_text(text);
        report.admins = {reader};
        if (sender_->send({reader, report.subject, report.body}) == MailSender::Result::not_sent)
            unsent.push_back(std::move(report));
    }
    keep_reports(std::move(unsent));
}

ExitStatus Mailing::finish() {
    for (const std::string& failure : failures_) log_.error(failure);
    if (!failures_.empty()) status_ = ExitStatus::failed;
    if (!sender_) return status_;
    // Standard output must stay valid JSON or CSV.
    const bool is_taken = line_.format != Format::text && (line_.output.empty() || line_.output == "-");
    if (!is_taken && !preview_.empty()) {
        replace_file("-", preview_);
    } else if (!preview_.empty()) {
        let_output_be_forwarded();
        std::fwrite(preview_.data(), 1, preview_.size(), stderr);
    }

    std::string summary =
        fmt::format("mail: {} {}", count_of(sender_->sent(), "message"), line_.dry_run ? "would be sent" : "sent");
    for (const std::string& warning : sender_->warnings()) log_.warning(warning);
    if (mailer_) {
        if (mailer_->waiting() > 0) summary += fmt::format("; {} left in the outbox", mailer_->waiting());
        if (!is_workday_.value_or(true)) summary += "; none to users, since today is not a workday";
        if (mailer_->held_back() > 0)
            summary += fmt::format("; {} held back, since the user was mailed lately", mailer_->held_back());
        if (mailer_->backed_off() > 0)
            summary += fmt::format("; {} held back, since repeats back off", mailer_->backed_off());
        if (mailer_->snoozed_users() > 0)
            summary += fmt::format("; {} flagged but snoozed", count_of(mailer_->snoozed_users(), "user"));
    }
    const std::vector<std::string> failures = sender_->failures();
    for (const std::string& failure : failures) log_.error(failure);
    log_.info(summary);
    return failures.empty() ? status_ : ExitStatus::failed;
}

}  // namespace sluice
