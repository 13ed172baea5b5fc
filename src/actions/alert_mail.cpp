#include "actions/alert_mail.hpp"

#include "actions/violation_log.hpp"
#include "actions/workdays.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

// A weekly cron job starts a little early or late, and clocks change. Without this it would skip every other week.
constexpr std::int64_t slack_s = 2 * hour_s;

}  // namespace

AlertMail::AlertMail(const Section& site, const Zone& zone, MailRules rules)
    : site_{site},
      zone_{zone},
      rules_{rules},
      directory_{site},
      is_workday_{sluice::is_workday(site, zone, rules.now)} {
    if (site.has("holidays-file") && site.text("workday-method") != "file") {
        warnings_.insert(site.place("holidays-file") + " is not used, since workday-method is not file");
    }
}

void AlertMail::prepare(const Section& section) {
    stationery_.try_emplace(section.name(),
                            Stationery{{site_, section, "email_file"}, addresses_in(section, "admin_emails")});
}

std::optional<Body> AlertMail::send_letter(const Finding& finding, Letter letter, const Template& text,
                                           PostOffice& post) {
    if (!is_safe_user_name(letter.user)) fail("the name is not safe in an address or as a file's name");
    ViolationLog log{site_.text("violation-logs-path"), finding, letter.user, zone_};
    if (log.has_intent() && !post.is_dry_run()) {
        warnings_.insert(
            fmt::format("an earlier run was killed while it mailed {}; that mail counts as sent", letter.user));
        log.commit();
    }
    const bool is_recent =
        !log.times_sent().empty() && rules_.now - *log.times_sent().rbegin() < rules_.days * day_s - slack_s;
    if (is_recent && *log.times_sent().rbegin() > rules_.now + day_s) {
        warnings_.insert(fmt::format(
            "{} has an Email-Sent in the future, which holds mail back; it must be month/day/year", log.path()));
    }
    if (is_recent || logged_in_dry_run_.contains(log.key())) {
        ++held_back_;
        return std::nullopt;
    }

    letter.tags["GREETING"] = directory_.greeting_for(letter.user);
    std::set<std::string> unfilled;
    const Message message{directory_.address_of(letter.user), finding.subject, text.fill(letter.tags, unfilled)};
    for (const std::string& tag : unfilled) {
        warnings_.insert(
            fmt::format("{}: {} has no value for <{}>, so it stays in the text", text.path(), finding.name(), tag));
    }
    if (!rules_.to_users) return message.body;
    if (message.to.empty()) {
        post.note_failure(fmt::format("{} has no valid address; add one under external-emails", letter.user));
        return message.body;
    }
    if (post.is_dry_run()) {
        logged_in_dry_run_.insert(log.key());
        post.send(message);
        return message.body;
    }

    log.intend(letter.log_rows, rules_.now);
    const Delivery::Result result = post.send(message);
    if (result == Delivery::Result::refused || result == Delivery::Result::unreachable) {
        log.withdraw();
        return std::nullopt;
    }
    try {
        log.commit();
    } catch (const Error& error) {
        post.note_failure(
            fmt::format("{} was mailed, but the next run will have to log it: {}", letter.user, error.what()));
    }
    return message.body;
}

void AlertMail::send(const std::vector<Finding>& findings, PostOffice& post) {
    if (!is_workday_ || stationery_.empty()) return;
    std::optional<File> lock;
    if (!post.is_dry_run()) lock = lock_violation_logs(site_.text("violation-logs-path"));
    for (const Finding& finding : findings) {
        const auto stationery = stationery_.find(finding.section);
        if (stationery == stationery_.end()) continue;
        std::vector<Body> copies;
        for (const Letter& letter : finding.letters) {
            try {
                auto body = send_letter(finding, letter, stationery->second.text, post);
                if (body && rules_.to_admins) copies.push_back(std::move(*body));
            } catch (const Error& error) {
                post.note_failure(fmt::format("{} was not mailed: {}", excerpt(letter.user), error.what()));
            }
        }
        for (const Body& body : copies) {
            for (const std::string& admin : stationery->second.admins) post.send({admin, finding.subject, body});
        }
    }
}

}  // namespace sluice
