// How much more the mailed users changed than the controls did, with its uncertainty. Nothing in it is random, so the
// same history gives the same figures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/impact/cohorts.hpp"

namespace sluice {

// Efficiency is in percent. Unused hours are log(1 + hours a week), so that one huge user weighs no more than another.
enum class ImpactMeasure : std::uint8_t { efficiency, unused_hours };

constexpr std::size_t fewest_in_cohort = 10;
constexpr double impact_error_rate = 0.05;

// Means over a cohort, without the week that put a user in it.
struct CohortChange {
    double before;
    double after;
};

struct MailEffect {
    struct Estimate {
        double difference;
        double low;  // of the 95% interval
        double high;
        double chance;  // of a difference this large, if mail does nothing
    };

    std::optional<CohortChange> mailed;
    std::optional<CohortChange> controls;
    std::optional<Estimate> estimate;
    std::string why_unknown;  // without an estimate

    // With the error rate shared among all the comparisons of a report.
    bool is_clear(std::size_t comparisons) const;
};

MailEffect estimate_mail_effect(const SectionWeeks& history, const Cohorts& cohorts, ImpactMeasure measure);

}  // namespace sluice
