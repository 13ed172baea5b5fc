#include "model/impact/cohorts.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

namespace sluice {
namespace {

constexpr std::int64_t never_mailed = std::numeric_limits<std::int32_t>::max();

const UserWeek& week_of(const UserWeeks& user, std::int64_t week) {
    return user.weeks[static_cast<std::size_t>(week)];
}

// A dump begins with the few long jobs that reach into it, and the weeks in which they started are not history.
std::pair<std::int64_t, std::int64_t> weeks_with_jobs(const SectionWeeks& history) {
    std::vector<std::size_t> active(history.users.empty() ? 0 : history.users.front().weeks.size());
    for (const UserWeeks& user : history.users) {
        for (std::size_t week = 0; week < active.size(); ++week)
            active[week] += user.weeks[week].measured_hours > 0 ? 1U : 0U;
    }
    std::vector<std::size_t> sorted = active;
    std::erase(sorted, std::size_t{0});
    if (sorted.empty()) return {0, 0};
    std::ranges::sort(sorted);
    const auto is_usual = [&](std::size_t users) { return 4 * users >= sorted[sorted.size() / 2]; };
    return {std::ranges::find_if(active, is_usual) - active.begin(),
            active.rend() - std::find_if(active.rbegin(), active.rend(), is_usual)};
}

class CohortChooser {
public:
    CohortChooser(const SectionWeeks& history, std::size_t weeks_each_side)
        : history_{history}, side_{static_cast<std::int64_t>(weeks_each_side)} {
        const auto [begin, end] = weeks_with_jobs(history);
        first_ = begin + side_;
        end_ = end - side_;
        cohorts_.weeks_each_side = weeks_each_side;
        cohorts_.weeks_of_history = static_cast<std::size_t>(end - begin);
    }

    Cohorts choose() && {
        const std::int64_t began = history_.mailing_began.value_or(never_mailed);
        for (std::size_t user = 0; user < history_.users.size(); ++user) {
            const UserWeeks& weeks = history_.users[user];
            if (!weeks.first_mail && std::ranges::none_of(weeks.weeks, &UserWeek::meets_thresholds))
                cohorts_.bystanders.push_back(user);
            if (weeks.is_first_mail_ours) add_mailed(user, began);
            // As if mailing had begun with the history. The calendar ends this group, and not each user's own first
            // mail, which would keep only those who got better.
            const auto week = first_offence(user, first_, began - side_);
            if (week && first_mail(user) > *week + side_) add(cohorts_.controls, {user, *week, first_});
        }
        add_passed_over(began);
        for (Cohort* cohort : {&cohorts_.mailed, &cohorts_.controls}) {
            std::set<std::size_t> users;
            for (const CohortEntry& entry : cohort->entries) users.insert(entry.user);
            cohort->users = users.size();
        }
        return std::move(cohorts_);
    }

private:
    struct Offence {
        std::size_t user;
        std::int64_t week;
        std::int64_t chosen_since;
    };

    std::int64_t first_mail(std::size_t user) const { return history_.users[user].first_mail.value_or(never_mailed); }
    bool offends(std::size_t user, std::int64_t week) const {
        return week_of(history_.users[user], week).meets_thresholds;
    }

    // Among the weeks that have enough others on both sides.
    std::optional<std::int64_t> first_offence(std::size_t user, std::int64_t from, std::int64_t before) const {
        for (std::int64_t week = std::max(from, first_); week < std::min(before, end_); ++week) {
            if (offends(user, week)) return week;
        }
        return std::nullopt;
    }

    void add_mailed(std::size_t user, std::int64_t began) {
        ++cohorts_.ever_mailed;
        const std::int64_t week = first_mail(user);
        if (first_offence(user, week, week + 1)) add(cohorts_.mailed, {user, week, began});
    }

    // Those left unmailed since mailing began. If many were mailed soon after, the rest are the ones who got better.
    void add_passed_over(std::int64_t began) {
        std::vector<Offence> offences;
        std::size_t mailed_soon = 0;
        for (std::size_t user = 0; user < history_.users.size(); ++user) {
            const auto week = first_offence(user, began, first_mail(user));
            if (week && first_mail(user) > *week + side_) {
                offences.push_back({user, *week, began});
            } else if (week) {
                ++mailed_soon;
            }
        }
        if (20 * mailed_soon > offences.size()) return;
        for (const Offence& offence : offences) add(cohorts_.controls, offence);
    }

    void add(Cohort& cohort, const Offence& offence) {
        const UserWeeks& user = history_.users[offence.user];
        const std::size_t side = cohorts_.weeks_each_side;
        CohortEntry entry{offence.user, static_cast<std::size_t>(offence.week), &cohort == &cohorts_.mailed, 0, 0};
        if (sum_of_weeks(user, entry.week - side, side).measured_hours <= 0) return;
        if (sum_of_weeks(user, entry.week + 1, side).measured_hours <= 0) {
            ++cohort.stopped;
            return;
        }
        for (std::int64_t week = offence.week - side_; week < offence.week; ++week)
            entry.earlier_offences += offends(offence.user, week) ? 1U : 0U;
        const std::int64_t since = std::max(offence.chosen_since, first_ - side_);
        for (std::int64_t week = offence.week - 1; week >= since && !offends(offence.user, week); --week)
            ++entry.quiet_weeks;
        cohort.entries.push_back(entry);
    }

    const SectionWeeks& history_;
    std::int64_t side_;
    std::int64_t first_ = 0;
    std::int64_t end_ = 0;
    Cohorts cohorts_;
};

}  // namespace

UserWeek sum_of_weeks(const UserWeeks& user, std::size_t first, std::size_t count) {
    UserWeek sum;
    for (std::size_t week = first; week < first + count; ++week) {
        sum.measured_hours += user.weeks[week].measured_hours;
        sum.used_hours += user.weeks[week].used_hours;
    }
    return sum;
}

Cohorts choose_cohorts(const SectionWeeks& history, std::size_t weeks_each_side) {
    return CohortChooser{history, weeks_each_side}.choose();
}

}  // namespace sluice
