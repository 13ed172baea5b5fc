// Who may be mailed in a run, and how often.
#pragma once

#include <cstdint>

#include <algorithm>
#include <set>
#include "base/zone.hpp"

namespace sluice {

struct MailRules {
    std::int64_t now = 0;
    std::int64_t days = 7;  // the least time between two letters
    bool to_users = true;
    bool to_admins = true;
    bool allows_mass_mail = false;
    bool is_filtered = false;  // by the command line, so that the run does not see all of an account

    // So many flagged users are more likely a fault of the monitoring than theirs.
    bool is_mass_mail(std::int64_t mailed_users, std::int64_t all_users) const {
        return to_users && !allows_mass_mail && mailed_users > 50 && 2 * mailed_users > all_users;
    }
};

// A weekly cron job starts a little early or late, and clocks change. Without this it would skip every other week.
constexpr std::int64_t cron_slack_s = 2 * hour_s;

// For another letter to a user whose last one is this old.
constexpr bool is_too_soon(std::int64_t age_s, std::int64_t days) {
    return age_s < days * day_s - cron_slack_s;
}

// Where a user stands with one alert, by the times at which it mailed them.
struct Repeats {
    std::int64_t in_a_row = 0;  // letters since the user last improved
    bool backs_off = false;
};

// After each letter in a row the wait doubles, from `days` up to `longest_wait` times that. The history has only the
// letters, so a user counts as having improved if no letter went for two periods after one was due.
inline Repeats repeats_of(const std::set<std::int64_t>& times_sent, std::int64_t now, std::int64_t days,
                          std::int64_t longest_wait) {
    std::int64_t in_a_row = 0;
    std::int64_t wait = 1;
    std::int64_t last = 0;
    const auto was_clean = [&](std::int64_t time) {
        return in_a_row == 0 || !is_too_soon(time - last, (wait + 2) * days);
    };
    for (const std::int64_t time : times_sent) {
        in_a_row = was_clean(time) ? 1 : in_a_row + 1;
        wait = in_a_row == 1 ? 1 : std::min(2 * wait, longest_wait);
        last = time;
    }
    if (was_clean(now)) return {};
    return {in_a_row, wait > 1 && is_too_soon(now - last, wait * days)};
}

}  // namespace sluice
