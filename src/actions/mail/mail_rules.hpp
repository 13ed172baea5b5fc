// Who may be mailed in a run, and how often.
#pragma once

#include <cstdint>

#include "base/zone.hpp"

namespace sluice {

struct MailRules {
    std::int64_t now = 0;
    std::int64_t days = 7;  // the least time between two emails
    bool to_users = true;
    bool to_admins = true;
    bool allows_mass_mail = false;

    // So many flagged users are more likely a fault of the monitoring than theirs.
    bool is_mass_mail(std::int64_t mailed_users, std::int64_t all_users) const {
        return to_users && !allows_mass_mail && mailed_users > 50 && 2 * mailed_users > all_users;
    }
};

// A weekly cron job starts a little early or late, and clocks change. Without this it would skip every other week.
constexpr std::int64_t cron_slack_s = 2 * hour_s;

// For another email to a user whose last one is this old.
constexpr bool is_too_soon(std::int64_t age_s, std::int64_t days) {
    return age_s < days * day_s - cron_slack_s;
}

}  // namespace sluice
