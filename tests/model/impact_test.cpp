#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "model/impact/mail_effect.hpp"
#include "model/impact/student.hpp"

namespace sluice {
namespace {

// Users differ for good, have bad spells that fade, and vary from week to week, so the worst of a week recover unaided.
struct MailedSite {
    std::size_t users = 150;
    std::int64_t weeks = 40;
    std::int64_t mailing_began = 20;
    double effect_points = 0;
    double rise_with_mailing = 0;  // of all users, mailed or not
    double weekly_shock = 0;       // likewise
    bool spares_every_other_user = false;
    double share_driven_away = 0;

    SectionWeeks history(unsigned seed) const {
        std::mt19937 random{seed};
        const auto uniform = [&] { return (static_cast<double>(random()) + 0.5) / 4294967296.0; };
        const auto normal = [&] {
            double sum = -6;
            for (int i = 0; i < 12; ++i) sum += uniform();
            return sum;
        };
        std::vector<double> shocks(static_cast<std::size_t>(weeks));
        for (double& shock : shocks) shock = weekly_shock * normal();
        SectionWeeks all{std::vector<UserWeeks>(users), mailing_began};
        for (std::size_t number = 0; number < users; ++number) {
            UserWeeks& user = all.users[number];
            const double habit = 55 + 16 * normal();
            const double size = 5 + 1.5 * normal();
            const bool would_leave = uniform() < share_driven_away;
            double spell = 8 * normal();
            for (std::int64_t week = 0; week < weeks; ++week) {
                spell = 0.6 * spell + 6.4 * normal();
                const double lift =
                    (user.first_mail ? effect_points : 0) + (week > mailing_began ? rise_with_mailing : 0);
                const double pct =
                    std::clamp(habit + spell + 9 * normal() + lift + shocks[user.weeks.size()], 0.0, 100.0);
                const double hours = std::exp(size + 0.6 * normal());
                const bool runs = uniform() < 0.85 && !(would_leave && user.first_mail);
                const bool offends = runs && pct <= 30 && hours >= 30;
                user.weeks.push_back(runs ? UserWeek{hours, hours * pct / 100, offends} : UserWeek{});
                if (!offends || week < mailing_began || user.first_mail || (spares_every_other_user && number % 2 == 0))
                    continue;
                user.first_mail = week;
                user.is_first_mail_ours = true;
            }
        }
        return all;
    }
};

struct ImpactTally {
    int told = 0;
    int claims = 0;  // of either measure, as a report would make them
    int intervals_with_truth = 0;
    int naive_claims = 0;
    double mean_difference = 0;
};

// A paired test of the week of the mail against the weeks after it.
bool fools_naive_test(const SectionWeeks& history, const Cohorts& cohorts) {
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (const CohortEntry& entry : cohorts.mailed.entries) {
        const UserWeek then = history.users[entry.user].weeks[entry.week];
        const UserWeek after = sum_of_weeks(history.users[entry.user], entry.week + 1, 4);
        const double gain = after.used_hours / after.measured_hours - then.used_hours / then.measured_hours;
        ++count;
        sum += gain;
        squares += gain * gain;
    }
    return sum / count > 2.1 * std::sqrt((squares - sum * sum / count) / (count - 1) / count);
}

ImpactTally over_100_seeds(const MailedSite& site) {
    ImpactTally tally;
    for (unsigned seed = 0; seed < 100; ++seed) {
        const SectionWeeks history = site.history(seed);
        const Cohorts cohorts = choose_cohorts(history, 4);
        const MailEffect efficiency = estimate_mail_effect(history, cohorts, ImpactMeasure::efficiency);
        const MailEffect hours = estimate_mail_effect(history, cohorts, ImpactMeasure::unused_hours);
        if (!efficiency.estimate) continue;
        const MailEffect::Estimate estimate = *efficiency.estimate;
        ++tally.told;
        tally.claims += efficiency.is_clear(2) || hours.is_clear(2) ? 1 : 0;
        tally.intervals_with_truth += estimate.low <= site.effect_points && site.effect_points <= estimate.high ? 1 : 0;
        tally.naive_claims += fools_naive_test(history, cohorts) ? 1 : 0;
        tally.mean_difference += (estimate.difference - tally.mean_difference) / tally.told;
    }
    return tally;
}

// At a true rate of 5%, more than 9 of 100 happens once in 35 times.
constexpr int most_false_claims = 9;

TEST(Impact, MailWithoutEffectFoolsANaiveComparisonButNotThisOne) {
    const ImpactTally tally = over_100_seeds({});
    EXPECT_GE(tally.told, 95);
    EXPECT_GE(tally.naive_claims, 95);
    EXPECT_LE(tally.claims, 5);
    EXPECT_NEAR(tally.mean_difference, 0, 0.7);
}

TEST(Impact, APlantedEffectIsFoundAndLiesInTheInterval) {
    const ImpactTally tally = over_100_seeds({.effect_points = 12});
    EXPECT_GE(tally.claims, 90);
    EXPECT_GE(tally.intervals_with_truth, tally.told - most_false_claims);
    EXPECT_NEAR(tally.mean_difference, 12, 1);
}

TEST(Impact, ARiseOfTheWholeSiteIsNotPutDownToMail) {
    const ImpactTally tally = over_100_seeds({.rise_with_mailing = 8, .weekly_shock = 3});
    EXPECT_GE(tally.told, 90);
    EXPECT_LE(tally.claims, most_false_claims);
}

TEST(Impact, LongMailingAfterAShortHistoryIsNoEffect) {
    const ImpactTally tally = over_100_seeds({.weeks = 64, .mailing_began = 12});
    EXPECT_GE(tally.told, 90);
    EXPECT_LE(tally.claims, most_false_claims);
}

TEST(Impact, UsersWhoAreNeverMailedServeAsControls) {
    const ImpactTally tally = over_100_seeds({.weeks = 24, .mailing_began = 4, .spares_every_other_user = true});
    EXPECT_GE(tally.told, 90);
    EXPECT_LE(tally.claims, most_false_claims);
}

TEST(Impact, NoControlIsFollowedIntoTheirOwnFirstMail) {
    for (unsigned seed = 0; seed < 20; ++seed) {
        const SectionWeeks history = MailedSite{.spares_every_other_user = seed % 2 == 0}.history(seed);
        const Cohorts cohorts = choose_cohorts(history, 4);
        ASSERT_FALSE(cohorts.controls.entries.empty());
        for (const CohortEntry& entry : cohorts.controls.entries)
            EXPECT_GT(history.users[entry.user].first_mail.value_or(1000), static_cast<std::int64_t>(entry.week) + 4);
    }
}

TEST(Impact, ItSaysWhyItCannotTell) {
    const auto reason = [](const MailedSite& site) {
        const SectionWeeks history = site.history(1);
        return estimate_mail_effect(history, choose_cohorts(history, 4), ImpactMeasure::efficiency).why_unknown;
    };
    EXPECT_NE(reason({.weeks = 8, .mailing_began = 4}).find("for 8 weeks, and 9 are needed"), std::string::npos);
    EXPECT_NE(reason({.users = 12}).find("can be compared, and 10 are needed"), std::string::npos);
    EXPECT_NE(reason({.mailing_began = 6}).find("it has 0 controls"), std::string::npos);
    EXPECT_NE(reason({.share_driven_away = 0.5}).find("stopped running jobs"), std::string::npos);
}

TEST(Impact, StudentsBoundsAreThoseOfTheTables) {
    EXPECT_NEAR(student_bound(0.05, 1), 12.706, 0.001);
    EXPECT_NEAR(student_bound(0.05, 2), 4.303, 0.001);
    EXPECT_NEAR(student_bound(0.05, 9), 2.262, 0.001);
    EXPECT_NEAR(student_bound(0.01, 30), 2.750, 0.001);
}

}  // namespace
}  // namespace sluice
