// Writes a section's mail from its templates, and puts it into the outbox before any of it is sent.
//
// A warning of cancellation alone is sent at once or not at all: it is true only now, and the next run decides anew.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "actions/mail/joint_letters.hpp"
#include "actions/mail/outbox_delivery.hpp"

namespace sluice {

class UserMailer {
public:
    // Checks the configuration, so that a fault in it shows before any work.
    UserMailer(const Section& site, const Zone& zone, MailRules rules, MailSender& sender);

    const MailRules& rules() const { return rules_; }
    bool is_dry_run() const { return sender_.is_dry_run(); }

    // Before any of the calls below. It holds the lock until `close`.
    void open() { joint_.emplace(zone_, rules_, delivery_.emplace(site_, zone_, rules_, sender_)); }
    void send_all(const OutboxDelivery::Settings& settings) { delivery_->send_all(directory_, settings); }
    void close();

    // A message for the user, unless the rules mail none, with copies to `admins`.
    QueuedMail compose(QueuedMail::Kind kind, const Finding& finding, Letter letter, const Template& text,
                       const std::vector<std::string>& admins);
    // The finding's letters that are due, each in place of an older one to that user.
    void queue_letters(const Finding& finding, const Template& text, const Section& section);
    // In place of that, under one-letter-per-user: the first for each finding, and then the second.
    void gather_letters(const Finding& finding, const Section& section);
    void queue_gathered();
    // In place of the unconfirmed notices about its jobs.
    void queue_notice(QueuedMail notice);
    void withdraw_notices(const std::string& cluster, const std::vector<JobAttempt>& jobs);
    // For its administrators alone.
    void queue_copy(QueuedMail mail);
    MailSender::Result send_warning(QueuedMail warning, const BeforeSend& before_send);

    // True if mailing this many users must not go ahead. The administrators are then told, and the run fails.
    bool refuses_mass_mail(const Finding& finding, const Section& section, std::int64_t mailed_users);

    std::int64_t held_back() const { return held_back_; }
    std::int64_t backed_off() const { return backed_off_; }
    std::int64_t snoozed_users() const { return snoozed_users_; }
    std::int64_t waiting() const { return waiting_; }

private:
    std::vector<QueuedMail*> unconfirmed_about(const std::string& cluster, const std::vector<JobAttempt>& jobs);
    void queue_in_place_of_older(QueuedMail mail);
    bool is_held_back(DueLetter& due);
    // None if the section would mail too many users.
    std::optional<std::vector<DueLetter>> due_letters(const Finding& finding, const Section& section);
    std::string greeting_for(const std::string& user);
    void attempt(const std::string& user, const std::function<void()>& step);

    const Section& site_;
    const Zone& zone_;
    MailRules rules_;
    MailSender& sender_;
    Directory directory_;
    std::optional<OutboxDelivery> delivery_;
    std::optional<JointLetters> joint_;
    std::int64_t held_back_ = 0;
    std::int64_t backed_off_ = 0;
    std::int64_t snoozed_users_ = 0;
    std::int64_t waiting_ = 0;
};

}  // namespace sluice
