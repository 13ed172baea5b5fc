// Who is compared with whom to tell what one section's mail changed. The mailed users and the controls are chosen by
// one rule, the first week over the thresholds, so that regression to the mean affects both groups alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace sluice {

// A user's jobs that started in one week, in hours of the resource that the alert is about.
struct UserWeek {
    double measured_hours = 0;
    double used_hours = 0;
    bool meets_thresholds = false;
};

// Mail has the number of the week whose run sent it, which may lie outside the history.
struct UserWeeks {
    std::vector<UserWeek> weeks;
    std::optional<std::int64_t> first_mail = {};  // of this alert, by any of its sections
    bool is_first_mail_ours = false;
};

struct SectionWeeks {
    std::vector<UserWeeks> users;  // in the order of their names, and all with the same weeks
    std::optional<std::int64_t> mailing_began = {};
};

// A user at the week in which they met the thresholds.
struct CohortEntry {
    std::size_t user;
    std::size_t week;
    bool is_mailed;
    std::size_t earlier_offences;  // in the weeks before it that are compared
    std::size_t quiet_weeks;       // since the last offence, or since the choosing began
};

struct Cohort {
    std::vector<CohortEntry> entries;  // with measured jobs both before and after
    std::size_t users = 0;             // a control can have an entry before mailing began and one since
    std::size_t stopped = 0;           // further entries, with measured jobs only before
};

struct Cohorts {
    std::size_t weeks_each_side = 0;
    std::size_t weeks_of_history = 0;
    std::size_t ever_mailed = 0;
    Cohort mailed;
    Cohort controls;
    std::vector<std::size_t> bystanders;  // who never met the thresholds and were never mailed
};

// The sum of `count` weeks from `first`.
UserWeek sum_of_weeks(const UserWeeks& user, std::size_t first, std::size_t count);

Cohorts choose_cohorts(const SectionWeeks& history, std::size_t weeks_each_side);

}  // namespace sluice
