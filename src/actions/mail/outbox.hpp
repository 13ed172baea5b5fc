// The messages that wait to be sent: one file each in <violation-logs-path>/outbox, replaced whole at every change.
// Whoever changes it holds the lock of the mail history.
#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <vector>

#include <map>
#include <string_view>
#include "actions/mail/message.hpp"
#include "model/finding.hpp"

namespace sluice {

// One attempt of a job, or of a component of one.
struct JobAttempt {
    std::string id;
    std::int64_t number = 0;
    std::int64_t start = 0;

    bool operator==(const JobAttempt&) const = default;
};

struct QueuedMail {
    enum class Kind : std::uint8_t {
        notice,  // of a cancellation: it goes on any day, however lately the user was mailed
        letter,  // on a workday, once a window
        copy,    // of a warning, or of a notice that no user gets
        report,  // for administrators, and about no one user
        post     // to the chat service in `alert`, by the configuration in `section`; not mail
    };
    // Of the user's own message.
    enum class State : std::uint8_t { none, unconfirmed, waiting, sending, sent };

    Kind kind = Kind::letter;
    State state = State::none;
    std::int64_t written = 0;
    std::int64_t days = 0;   // the least time since the user's last letter
    std::int64_t tries = 0;  // that the server refused
    std::string alert;
    std::string section;
    std::string cluster;
    std::vector<std::string> partitions;
    std::string user;
    std::string subject;
    Body body;
    std::vector<LogRow> log_rows;
    std::vector<JobAttempt> jobs;     // that a notice is about
    std::vector<std::string> admins;  // who have yet to get it
    std::string admin_in_doubt;       // whose message was on its way
    // Of a letter that joins several sections: for each its alert, section, cluster, partitions and log rows.
    std::vector<QueuedMail> parts;
    std::map<std::string, std::string> extracts;  // by admin, the text for those who get only a part

    std::int64_t number = 0;  // of its file; 0 until it has one
    bool is_from_earlier_run = false;

    // An account's digest is a letter with this alert and section, and the account as its user.
    static constexpr std::string_view digest_name = "account-digests";
    bool is_digest() const { return alert == digest_name; }
    std::vector<const QueuedMail*> parts_or_itself() const;

    // "the letter of SECTION to USER", for messages.
    std::string description() const;
};

class Outbox {
public:
    // What could not be sent for this long is dropped.
    static constexpr std::int64_t days_kept = 14;

    // Reads every message. A file that cannot be read stays, and is named in `problems`. A dry run writes nothing.
    Outbox(const std::string& root, bool is_dry_run, std::vector<std::string>& problems);

    static std::string folder_in(const std::string& root);

    // Oldest first. References stay valid until their message is removed.
    std::list<QueuedMail>& messages() { return messages_; }
    // With `replaced`, in one step in place of that message.
    QueuedMail& add(QueuedMail mail, QueuedMail* replaced = nullptr);
    void save(const QueuedMail& mail) const;
    void remove(const QueuedMail& mail);

private:
    std::string path_of(std::int64_t number) const;

    std::string folder_;
    bool is_dry_run_;
    std::int64_t last_number_ = 0;
    std::list<QueuedMail> messages_;
};

}  // namespace sluice
