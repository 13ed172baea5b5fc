#include "actions/postman.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

// A weekly cron job starts a little early or late, and clocks change. Without this it would skip every other week.
constexpr std::int64_t slack_s = 2 * hour_s;

}  // namespace

bool is_too_soon(std::int64_t age_s, std::int64_t days) {
    return age_s < days * day_s - slack_s;
}

bool Postman::must_wait(const ViolationLog& log) {
    if (logged_in_dry_run_.contains(log.key())) return true;
    if (log.times_sent().empty()) return false;
    const std::int64_t age_s = rules_.now - *log.times_sent().rbegin();
    if (age_s < -day_s) {
        warnings_.insert(log.path() +
                         " has an Email-Sent in the future, which holds mail back; it must be month/day/year");
    }
    return is_too_soon(age_s, rules_.days);
}

Body Postman::compose(const Finding& finding, Letter letter, const Template& text) {
    std::string problem;
    letter.tags["GREETING"] = directory_.greeting_for(letter.user, problem);
    if (!problem.empty()) warnings_.insert("users are greeted without their names: " + problem);
    std::set<std::string> unfilled;
    Body body = text.fill(letter.tags, unfilled);
    for (const std::string& tag : unfilled) {
        warnings_.insert(
            fmt::format("{}: {} has no value for <{}>, so it stays in the text", text.path(), finding.name(), tag));
    }
    return body;
}

std::optional<ViolationLog> Postman::open_log(const Finding& finding, const std::string& user, Limit limit) {
    try {
        ViolationLog log{site_.text("violation-logs-path"), finding, user, zone_};
        if (log.has_intent() && !post_.is_dry_run()) {
            warnings_.insert(
                fmt::format("an earlier run was killed while it mailed {}; that mail counts as sent", user));
            log.commit();
        }
        return log;
    } catch (const Error& error) {
        // A user whose job was cancelled must hear of it, and that mail does not depend on the history.
        if (limit == Limit::once_a_window) throw;
        post_.note_failure(fmt::format("the mail to {} is not logged: {}", user, error.what()));
        return std::nullopt;
    }
}

Postman::Result Postman::try_to_deliver(const Finding& finding, Letter letter, const Template& text, Limit limit,
                                        const LastCall& last_call) {
    if (!is_safe_user_name(letter.user)) fail("the name is not safe in an address or as a file's name");
    const std::string user = letter.user;
    const std::vector<LogRow> rows = std::move(letter.log_rows);
    std::optional<ViolationLog> log = open_log(finding, user, limit);
    if (limit == Limit::once_a_window && must_wait(*log)) {
        ++held_back_;
        return Result::not_sent;
    }

    const Message message{rules_.to_users ? directory_.address_of(user) : "", finding.subject,
                          compose(finding, std::move(letter), text)};
    if (message.to.empty()) {
        if (rules_.to_users)
            post_.note_failure(fmt::format("{} has no valid address; add one under external-emails", user));
        copies_.push_back(message.body);
        return Result::not_sent;
    }
    const bool is_logged = log && !rows.empty() && !post_.is_dry_run();
    if (post_.is_dry_run() && log) logged_in_dry_run_.insert(log->key());
    const Delivery::Result result = post_.send(message, [&] {
        if (last_call) last_call();
        if (is_logged) log->intend(rows, rules_.now);
    });
    if (result == Delivery::Result::refused || result == Delivery::Result::unreachable) {
        if (is_logged) log->withdraw();
        return Result::not_sent;
    }
    copies_.push_back(message.body);
    try {
        if (is_logged) log->commit();
    } catch (const Error& error) {
        post_.note_failure(fmt::format("{} was mailed, but the next run will have to log it: {}", user, error.what()));
    }
    return result == Delivery::Result::accepted ? Result::delivered : Result::unknown;
}

Postman::Result Postman::deliver(const Finding& finding, Letter letter, const Template& text, Limit limit,
                                 const LastCall& last_call) {
    const std::string user = excerpt(letter.user);
    try {
        return try_to_deliver(finding, std::move(letter), text, limit, last_call);
    } catch (const Error& error) {
        post_.note_failure(fmt::format("{} was not mailed: {}", user, error.what()));
        return Result::not_sent;
    }
}

void Postman::send_copies(const Finding& finding, const std::vector<std::string>& admins) {
    for (const Body& body : std::exchange(copies_, {})) {
        for (std::size_t i = 0; rules_.to_admins && i < admins.size(); ++i)
            post_.send({admins[i], finding.subject, body});
    }
}

}  // namespace sluice
