// The part of OutboxDelivery that reads the mail history.
#include <algorithm>

#include "actions/mail/outbox_delivery.hpp"
#include "alerts/kind.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {

bool OutboxDelivery::warns_once(const QueuedMail& mail) {
    return std::ranges::any_of(alert_kinds(),
                               [&](const AlertKind& kind) { return kind.flag == mail.alert && kind.warns_once; });
}

// A letter is sent only after each of its histories has recorded it, so one that a history lacks was not sent.
bool OutboxDelivery::was_unsent(const QueuedMail& letter) {
    if (letter.parts.empty()) return is_due(letter);
    const bool is_unsent =
        std::ranges::any_of(letter.parts, [&](const QueuedMail& part) { return has_room(read_log(part), part); });
    for (const QueuedMail& part : letter.parts) {
        ViolationLog log = read_log(part);
        if (log.has_intent() && !sender_.is_dry_run()) is_unsent ? log.withdraw() : log.commit();
    }
    return is_unsent;
}

ViolationLog OutboxDelivery::read_log(const QueuedMail& mail) const {
    require_safe_user_name(mail.user);
    Finding finding;
    if (mail.is_digest()) finding.log_folder = "account_digests";
    for (const AlertKind& kind : alert_kinds()) {
        if (kind.flag == mail.alert) finding.log_folder = kind.log_folder;
    }
    if (finding.log_folder.empty()) fail("this sluice has no alert {}", excerpt(mail.alert));
    finding.cluster = mail.cluster;
    finding.partitions = mail.partitions;
    return {root_, finding, mail.user, zone_};
}

ViolationLog OutboxDelivery::open_log(const QueuedMail& mail) {
    ViolationLog log = read_log(mail);
    if (log.has_intent() && !sender_.is_dry_run()) {
        sender_.note_warning(
            fmt::format("an earlier run was killed while it mailed {}; that mail counts as sent", mail.user));
        log.commit();
    }
    return log;
}

std::vector<std::size_t> OutboxDelivery::new_attempts(const QueuedMail& letter) {
    const ViolationLog log = open_log(letter);
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < letter.log_rows.size(); ++i) {
        if (!log.has_attempt(letter.log_rows[i])) places.push_back(i);
    }
    return places;
}

bool OutboxDelivery::is_due(const QueuedMail& letter) {
    return std::ranges::all_of(letter.parts_or_itself(),
                               [&](const QueuedMail* part) { return has_room(open_log(*part), *part); });
}

Repeats OutboxDelivery::repeats(const QueuedMail& letter) {
    if (warns_once(letter)) return {};
    return repeats_of(open_log(letter).times_sent(), rules_.now, letter.days, letter_settings_.longest_wait);
}

bool OutboxDelivery::has_room(const ViolationLog& log, const QueuedMail& letter) {
    if (logged_in_dry_run_.contains(log.key())) return false;
    if (warns_once(letter)) return !new_attempts(letter).empty();
    if (log.times_sent().empty()) return true;
    const std::int64_t last_sent = *log.times_sent().rbegin();
    if (last_sent > rules_.now + day_s) {
        sender_.note_warning(log.path() +
                             " has an Email-Sent in the future, which holds mail back; it must be month/day/year");
    }
    return !is_too_soon(std::min(rules_.now, letter.written) - last_sent, letter.days);
}

std::vector<OutboxDelivery::LogEntry> OutboxDelivery::log_entries(const QueuedMail& mail) {
    std::vector<LogEntry> entries;
    for (const QueuedMail* part : mail.parts_or_itself()) {
        ViolationLog log = open_log(*part);
        if (sender_.is_dry_run()) logged_in_dry_run_.insert(log.key());
        if (sender_.is_dry_run() || part->log_rows.empty()) continue;
        std::vector<LogRow> rows = log.labelled(part->log_rows);
        const auto same =
            std::ranges::find_if(entries, [&](const LogEntry& each) { return each.log.path() == log.path(); });
        if (same == entries.end()) {
            entries.push_back({std::move(log), std::move(rows)});
        } else {
            same->rows.insert(same->rows.end(), rows.begin(), rows.end());
        }
    }
    return entries;
}

}  // namespace sluice
