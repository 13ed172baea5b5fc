#include "actions/mail/outbox_delivery.hpp"

#include <tuple>

#include <algorithm>
#include "actions/cancel/slurm_control.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

using MailKind = QueuedMail::Kind;
using MailState = QueuedMail::State;

bool has_reached_user(const QueuedMail& mail) {
    return mail.state == MailState::none || mail.state == MailState::sent;
}

}  // namespace

OutboxDelivery::OutboxDelivery(const Section& site, const Zone& zone, MailRules rules, MailSender& sender)
    : root_{site.text("violation-logs-path")},
      zone_{zone},
      rules_{rules},
      letter_settings_{site, zone},
      sender_{sender},
      lock_{sender.is_dry_run() ? std::nullopt : std::optional{lock_violation_logs(root_)}},
      outbox_{root_, sender.is_dry_run(), unread_} {
    for (const std::string& problem : unread_) {
        sender.is_dry_run() ? sender.note_warning(problem) : sender.note_failure(problem);
    }
    for_each([&](QueuedMail& mail) { recover(mail); });
}

// What was refused comes last, so that one message at which the server stops cannot hold up the rest run after run.
void OutboxDelivery::for_each(const std::function<void(QueuedMail&)>& visit) {
    std::vector<QueuedMail*> all;
    for (QueuedMail& mail : outbox_.messages()) all.push_back(&mail);
    std::erase_if(all, [](const QueuedMail* mail) { return mail->kind == MailKind::post; });
    std::sort(all.begin(), all.end(), [](const QueuedMail* a, const QueuedMail* b) {
        return std::tie(a->tries, a->kind, a->number) < std::tie(b->tries, b->kind, b->number);
    });
    for (QueuedMail* mail : all) {
        const std::string who = has_reached_user(*mail) ? mail->description() : excerpt(mail->user);
        try {
            visit(*mail);
        } catch (const Error& error) {
            sender_.note_failure(fmt::format("{} was not mailed: {}", who, error.what()));
        }
    }
}

void OutboxDelivery::update(const QueuedMail& mail) {
    if (has_reached_user(mail) && mail.admins.empty()) return outbox_.remove(mail);
    outbox_.save(mail);
}

void OutboxDelivery::recover(QueuedMail& mail) {
    if (rules_.now - mail.written > Outbox::days_kept * day_s + cron_slack_s) {
        sender_.note_warning(fmt::format("{}, written {}, is dropped: it could not be sent for {} days",
                                         mail.description(), zone_.iso(mail.written), Outbox::days_kept));
        return outbox_.remove(mail);
    }
    if (mail.state != MailState::sending && mail.admin_in_doubt.empty()) return;
    const bool is_users = mail.state == MailState::sending;
    const bool is_unsent = is_users && mail.kind == MailKind::letter && was_unsent(mail);
    if (is_users) mail.state = is_unsent ? MailState::waiting : MailState::sent;
    if (!is_unsent) {
        sender_.note_warning(fmt::format("an earlier run was killed while it mailed {}; that mail counts as sent",
                                         printable(is_users ? mail.user : mail.admin_in_doubt)));
    }
    mail.admin_in_doubt.clear();
    update(mail);
}

// The run that called scancel did not see the job end, or was killed first.
void OutboxDelivery::confirm(QueuedMail& notice) {
    for (const QueuedMail& other : outbox_.messages()) {
        const bool covers_it = other.state != MailState::unconfirmed && other.cluster == notice.cluster &&
                               std::find_first_of(other.jobs.begin(), other.jobs.end(), notice.jobs.begin(),
                                                  notice.jobs.end()) != other.jobs.end();
        if (covers_it) return outbox_.remove(notice);
    }
    if (!notice.is_from_earlier_run) return;
    for (const JobAttempt& job : notice.jobs) {
        const std::string state = state_in_accounting(notice.cluster, notice.user, job);
        if (state.empty() || state == "RUNNING") return;
        if (state != "CANCELLED") return outbox_.remove(notice);
    }
    notice.state = MailState::waiting;
    outbox_.save(notice);
    if (!sender_.is_dry_run() && !notice.jobs.empty())
        audit(root_, {notice.cluster, notice.jobs.front().id, notice.user}, "cancelled", "confirmed in a later run",
              zone_);
}

bool OutboxDelivery::is_still_wanted(QueuedMail& mail, const Settings& settings) {
    if (!mail.is_from_earlier_run || mail.kind == MailKind::report) return true;
    if (mail.is_digest()) return letter_settings_.sends_digests && letter_settings_.contacts.contains(mail.user);
    const bool is_unsent_letter = mail.kind == MailKind::letter && mail.state != MailState::sent;
    std::string_view why_dropped = is_unsent_letter && snoozes(mail) ? "the user is snoozed" : "";
    std::set<std::string> admins;
    for (const QueuedMail* part : mail.parts_or_itself()) {
        const std::optional<Section> section = settings.section_of(*part);
        // It may belong to another configuration with the same history. That a job was cancelled is true under any.
        if (!section) return mail.kind == MailKind::notice;
        if (!section->flag("enabled")) why_dropped = "the section is not enabled";
        if (is_listed(section->list("excluded_users"), mail.user)) why_dropped = "the user is in excluded_users";
        for (std::string& admin : section->list("admin_emails")) admins.insert(std::move(admin));
    }
    if (is_unsent_letter && !why_dropped.empty()) {
        sender_.note_warning(fmt::format("{} is dropped: {}", mail.description(), why_dropped));
        outbox_.remove(mail);
        return false;
    }
    std::erase_if(mail.admins, [&](const std::string& admin) {
        return !admins.contains(admin) && !(mail.extracts.contains(admin) && letter_settings_.is_contact(admin));
    });
    return true;
}

bool OutboxDelivery::snoozes(const QueuedMail& mail) {
    if (mail.kind != MailKind::letter || warns_once(mail) || !letter_settings_.snoozes.covers(mail.user, rules_.now))
        return false;
    snoozed_users_.insert(mail.user);
    return true;
}

Message OutboxDelivery::message_of(const QueuedMail& mail, const std::string& address) const {
    if (!mail.is_from_earlier_run || rules_.now <= mail.written) return {address, mail.subject, mail.body};
    return {address, mail.subject,
            mail.body.after_note(fmt::format("This message was written on {} and could not be sent until now.\n"
                                             "It describes that time, and its days and hours count back from then.",
                                             zone_.format(mail.written, "%Y-%m-%d at %H:%M %Z")))};
}

Message OutboxDelivery::copy_of(const QueuedMail& mail, const std::string& admin) const {
    const auto extract = mail.extracts.find(admin);
    if (extract == mail.extracts.end()) return message_of(mail, admin);
    QueuedMail copy = mail;
    copy.subject = "Copy of a letter to " + mail.user;
    copy.body = Body::of_text(extract->second);
    return message_of(copy, admin);
}

void OutboxDelivery::send_and_log(QueuedMail& mail, const std::string& address, std::vector<LogEntry> entries) {
    const bool is_tried = !sender_.has_stopped();
    auto result = MailSender::Result::not_sent;
    try {
        result = sender_.send(message_of(mail, address), [&] {
            mail.state = MailState::sending;
            outbox_.save(mail);
            for (LogEntry& each : entries) each.log.intend(each.rows, rules_.now);
        });
    } catch (const Error& error) {
        sender_.note_failure(fmt::format("{} was not mailed: {}", excerpt(mail.user), error.what()));
    }
    if (result == MailSender::Result::not_sent) {
        for (LogEntry& each : entries) {
            if (each.log.has_intent()) each.log.withdraw();
        }
        mail.state = MailState::waiting;
        if (!is_tried) return;
        ++mail.tries;
        return outbox_.save(mail);
    }
    const std::string user = mail.user;
    try {
        mail.state = MailState::sent;
        for (LogEntry& each : entries) each.log.commit();
        update(mail);
    } catch (const Error& error) {
        sender_.note_failure(fmt::format("{} was mailed, but the next run will have to add it to the mail history: {}",
                                         user, error.what()));
    }
}

void OutboxDelivery::send_to_user(QueuedMail& mail, Directory& directory) {
    try {
        require_safe_user_name(mail.user);
    } catch (const Error&) {
        mail.state = MailState::none;
        update(mail);
        throw;
    }
    // Two sections can share a history.
    if (mail.kind == MailKind::letter && !is_due(mail)) {
        note_held_back();
        return outbox_.remove(mail);
    }
    const std::string address =
        mail.is_digest() ? letter_settings_.contact_of(mail.user) : directory.address_of(mail.user);
    if (address.empty()) {
        users_without_address_.insert(mail.user);
        return sender_.note_failure(fmt::format("{} has no valid address; add one under external-emails", mail.user));
    }
    // An account's contact who is its user has the letter itself.
    if (mail.extracts.contains(address)) std::erase(mail.admins, address);
    std::vector<LogEntry> entries;
    try {
        entries = log_entries(mail);
    } catch (const Error& error) {
        // A user whose job was cancelled must hear of it, and that mail does not depend on the history.
        if (mail.kind == MailKind::letter) throw;
        sender_.note_failure(fmt::format("the mail to {} is not logged: {}", mail.user, error.what()));
    }
    send_and_log(mail, address, std::move(entries));
}

void OutboxDelivery::send_to_admins(QueuedMail& mail) {
    for (const std::string& admin : std::vector{mail.admins}) {
        const bool is_tried = !sender_.has_stopped();
        const auto result = sender_.send(copy_of(mail, admin), [&] {
            QueuedMail begun = mail;
            std::erase(begun.admins, admin);
            begun.admin_in_doubt = admin;
            outbox_.save(begun);
        });
        if (result != MailSender::Result::not_sent) {
            std::erase(mail.admins, admin);
        } else if (is_tried) {
            ++mail.tries;
        }
        if (is_tried && !mail.admins.empty()) outbox_.save(mail);
    }
    if (mail.admins.empty()) update(mail);
}

void OutboxDelivery::send_all(Directory& directory, const Settings& settings) {
    for_each([&](QueuedMail& mail) {
        if (mail.state == MailState::unconfirmed) confirm(mail);
    });
    std::set<std::int64_t> ready;
    for_each([&](QueuedMail& mail) {
        if (mail.state == MailState::unconfirmed || !is_still_wanted(mail, settings)) return;
        if (mail.kind == MailKind::letter && !warns_once(mail) && !settings.is_workday()) return;
        ready.insert(mail.number);
        if (mail.is_digest() && !rules_.to_admins) return;
        if (mail.state == MailState::waiting && rules_.to_users) send_to_user(mail, directory);
    });
    for_each([&](QueuedMail& mail) {
        // A copy of a letter tells that the user has it, so it waits for that, unless the user cannot be reached at
        // all.
        const bool is_early =
            mail.kind == MailKind::letter && !has_reached_user(mail) && !users_without_address_.contains(mail.user);
        if (rules_.to_admins && ready.contains(mail.number) && !is_early) send_to_admins(mail);
    });
}

void OutboxDelivery::send_reports() {
    for_each([&](QueuedMail& mail) {
        if (mail.kind == MailKind::report) send_to_admins(mail);
    });
}

}  // namespace sluice
