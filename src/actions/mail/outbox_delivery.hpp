// Sends what waits in the outbox, and keeps the mail history in step.
//
// When the server is ready for a message's text, the outbox records that it is on its way. Only a clear refusal takes
// that back, so a message is never sent twice, whenever the run is killed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include <set>
#include <vector>
#include "actions/mail/directory.hpp"
#include "actions/mail/letter_settings.hpp"
#include "actions/mail/mail_rules.hpp"
#include "actions/mail/mail_sender.hpp"
#include "actions/mail/outbox.hpp"
#include "actions/mail/violation_log.hpp"

namespace sluice {

class OutboxDelivery {
public:
    // What the configuration says now, which may not be what it said when a message was written.
    struct Settings {
        std::function<std::optional<Section>(const QueuedMail&)> section_of;  // none if it has no such section
        std::function<bool()> is_workday;
    };

    // Takes the lock, unless this is a dry run, reads the outbox, and puts right what a killed run left in it.
    OutboxDelivery(const Section& site, const Zone& zone, MailRules rules, MailSender& sender);

    Outbox& outbox() { return outbox_; }
    // Whether the user's history leaves room for this letter. An Error if it cannot be read.
    bool is_due(const QueuedMail& letter);
    // The places of its log rows whose attempt the user has not been told of.
    std::vector<std::size_t> new_attempts(const QueuedMail& letter);
    // Of a letter about one section. An Error if its history cannot be read.
    Repeats repeats(const QueuedMail& letter);
    // Counts the user if so. Only a letter can be, and not the warning of a stall.
    bool snoozes(const QueuedMail& mail);
    std::int64_t snoozed_users() const { return std::ssize(snoozed_users_); }
    const LetterSettings& letter_settings() const { return letter_settings_; }
    void note_held_back() { ++held_back_; }
    std::int64_t held_back() const { return held_back_; }

    // Users' messages first, so that a rate limit falls on the copies.
    void send_all(Directory& directory, const Settings& settings);
    void send_reports();

private:
    // One file of the history, with all that a message adds to it.
    struct LogEntry {
        ViolationLog log;
        std::vector<LogRow> rows;
    };

    void for_each(const std::function<void(QueuedMail&)>& visit);
    void recover(QueuedMail& mail);
    void confirm(QueuedMail& notice);
    bool is_still_wanted(QueuedMail& mail, const Settings& settings);
    static bool warns_once(const QueuedMail& mail);
    bool was_unsent(const QueuedMail& letter);
    bool has_room(const ViolationLog& log, const QueuedMail& letter);
    ViolationLog read_log(const QueuedMail& mail) const;
    // Also completes what a killed run left in it.
    ViolationLog open_log(const QueuedMail& mail);
    std::vector<LogEntry> log_entries(const QueuedMail& mail);
    void send_to_user(QueuedMail& mail, Directory& directory);
    void send_and_log(QueuedMail& mail, const std::string& address, std::vector<LogEntry> entries);
    void send_to_admins(QueuedMail& mail);
    Message message_of(const QueuedMail& mail, const std::string& address) const;
    Message copy_of(const QueuedMail& mail, const std::string& admin) const;
    // Saves it, or removes it if nobody waits for it any more.
    void update(const QueuedMail& mail);

    std::string root_;
    const Zone& zone_;
    MailRules rules_;
    LetterSettings letter_settings_;
    MailSender& sender_;
    std::optional<File> lock_;
    std::vector<std::string> unread_;
    Outbox outbox_;
    std::set<std::string> logged_in_dry_run_;
    std::set<std::string> users_without_address_;
    std::set<std::string> snoozed_users_;
    std::int64_t held_back_ = 0;
};

}  // namespace sluice
