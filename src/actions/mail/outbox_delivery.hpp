// Sends what waits in the outbox, and keeps the violation logs in step.
//
// When the server is ready for a message's text, the outbox records that it is on its way. Only a clear refusal takes
// that back, so a message is never sent twice, whenever the run is killed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "actions/mail/directory.hpp"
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
    // The places of its log rows whose job run the user has not been told of.
    std::vector<std::size_t> new_runs(const QueuedMail& letter);
    void note_held_back() { ++held_back_; }
    std::int64_t held_back() const { return held_back_; }

    // Users' messages first, so that a rate limit falls on the copies.
    void send_all(Directory& directory, const Settings& settings);
    void send_reports();

private:
    void for_each(const std::function<void(QueuedMail&)>& visit);
    void recover(QueuedMail& mail);
    void confirm(QueuedMail& notice);
    bool is_still_wanted(QueuedMail& mail, const Settings& settings);
    ViolationLog open_log(const QueuedMail& mail);
    void send_to_user(QueuedMail& mail, Directory& directory);
    void send_and_log(QueuedMail& mail, const std::string& address, ViolationLog* log);
    void send_to_admins(QueuedMail& mail);
    Message message_of(const QueuedMail& mail, const std::string& address) const;
    // Saves it, or removes it if nobody waits for it any more.
    void update(const QueuedMail& mail);

    std::string root_;
    const Zone& zone_;
    MailRules rules_;
    MailSender& sender_;
    std::optional<File> lock_;
    std::vector<std::string> unread_;
    Outbox outbox_;
    std::set<std::string> logged_in_dry_run_;
    std::set<std::string> users_without_address_;
    std::int64_t held_back_ = 0;
};

}  // namespace sluice
