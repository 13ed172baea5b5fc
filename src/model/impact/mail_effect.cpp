// The weeks after are regressed on the weeks before, the week of the offence, the user's record of offences and whether
// mail came. What the bystanders did in the same weeks is taken off first. The error comes from a jackknife over users,
// which allows for a user who is in both cohorts and for the bystanders' own noise.
#include "model/impact/mail_effect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "base/text.hpp"
#include "model/impact/student.hpp"

namespace sluice {
namespace {

constexpr std::size_t most_jackknife_parts = 100;

enum AroundWeek : std::uint8_t { weeks_before, offence_week, weeks_after };
using Levels = std::array<double, 3>;  // by AroundWeek

// The terms of the regression, with mail as the last of them, and then the outcome.
using RegressionRow = std::array<double, 7>;

double count_as_real(std::size_t count) {
    return static_cast<double>(count);
}

// Nothing unless there are measured jobs on both sides.
std::optional<Levels> levels_around(const UserWeeks& user, std::size_t week, std::size_t side, ImpactMeasure measure) {
    const auto level = [&](std::size_t first, std::size_t count) -> std::optional<double> {
        const UserWeek sum = sum_of_weeks(user, first, count);
        if (sum.measured_hours <= 0) return std::nullopt;
        const double used = std::min(sum.used_hours, sum.measured_hours);
        if (measure == ImpactMeasure::efficiency) return 100 * used / sum.measured_hours;
        return std::log1p((sum.measured_hours - used) / count_as_real(count));
    };
    const auto before = level(week - side, side);
    const auto after = level(week + 1, side);
    if (!before || !after) return std::nullopt;
    // The jobs that offended may have started a week earlier.
    return Levels{*before, level(week, 1).value_or(*before), *after};
}

// The coefficient of mail. Nothing if the other terms already tell who was mailed.
std::optional<double> coefficient_of_mail(const std::vector<RegressionRow>& rows) {
    constexpr std::size_t mail = 5;
    std::array<RegressionRow, mail + 1> products{};
    for (const RegressionRow& row : rows) {
        for (std::size_t i = 0; i <= mail; ++i) {
            for (std::size_t j = 0; j < row.size(); ++j) products[i][j] += row[i] * row[j];
        }
    }
    const auto whole = products;
    const auto adds_nothing = [&](std::size_t term) { return products[term][term] <= 1e-9 * whole[term][term]; };
    for (std::size_t term = 0; term < mail; ++term) {
        if (adds_nothing(term)) continue;
        for (std::size_t i = term + 1; i <= mail; ++i) {
            const double factor = products[i][term] / products[term][term];
            for (std::size_t j = term; j < products[i].size(); ++j) products[i][j] -= factor * products[term][j];
        }
    }
    if (adds_nothing(mail)) return std::nullopt;
    return products[mail][mail + 1] / products[mail][mail];
}

class MailRegression {
public:
    MailRegression(const SectionWeeks& history, const Cohorts& cohorts, ImpactMeasure measure) {
        for (const Cohort* cohort : {&cohorts.mailed, &cohorts.controls}) {
            for (const CohortEntry& entry : cohort->entries) {
                const auto levels =
                    levels_around(history.users[entry.user], entry.week, cohorts.weeks_each_side, measure);
                if (!levels) continue;
                points_.push_back({entry, *levels, part_of(entry.user)});
                drifts_[entry.week];
            }
        }
        if (cohorts.bystanders.size() < fewest_in_cohort) return;
        for (const std::size_t user : cohorts.bystanders) {
            std::map<std::size_t, Levels> by_week;
            for (const auto& [week, drift] : drifts_) {
                if (const auto levels = levels_around(history.users[user], week, cohorts.weeks_each_side, measure))
                    by_week.emplace(week, *levels);
            }
            if (by_week.size() > 1) add_bystander(by_week, part_of(user));
        }
    }

    std::size_t parts() const { return std::min(parts_by_user_.size(), most_jackknife_parts); }

    std::optional<CohortChange> change_of(bool is_mailed) const {
        CohortChange sum{0, 0};
        double count = 0;
        for (const Point& point : points_) {
            if (point.entry.is_mailed != is_mailed) continue;
            sum = {sum.before + point.levels[weeks_before], sum.after + point.levels[weeks_after]};
            ++count;
        }
        if (count == 0) return std::nullopt;
        return CohortChange{sum.before / count, sum.after / count};
    }

    // `parts()` leaves nobody out.
    std::optional<double> difference_without(std::size_t part) const {
        std::vector<RegressionRow> rows;
        for (const auto& [entry, levels, own_part] : points_) {
            if (own_part == part) continue;
            const Levels drift = drifts_.at(entry.week).mean_without(part);
            const auto net = [&drift, &own = levels](AroundWeek which) { return own[which] - drift[which]; };
            rows.push_back({1, net(weeks_before), net(offence_week), count_as_real(entry.earlier_offences),
                            std::log1p(count_as_real(entry.quiet_weeks)), entry.is_mailed ? 1.0 : 0.0,
                            net(weeks_after)});
        }
        return coefficient_of_mail(rows);
    }

private:
    struct Point {
        CohortEntry entry;
        Levels levels;
        std::size_t part;
    };

    // How far the bystanders were from their own usual levels, around one week.
    struct Drift {
        struct Total {
            Levels sum{};
            double users = 0;
        };
        Total all;
        std::array<Total, most_jackknife_parts + 1> by_part{};

        Levels mean_without(std::size_t part) const {
            Levels mean{};
            const double users = all.users - by_part[part].users;
            for (std::size_t i = 0; users > 0 && i < mean.size(); ++i)
                mean[i] = (all.sum[i] - by_part[part].sum[i]) / users;
            return mean;
        }
    };

    // Dealt out in turn, so that each part has its share of each cohort.
    std::size_t part_of(std::size_t user) {
        return parts_by_user_.try_emplace(user, parts_by_user_.size() % most_jackknife_parts).first->second;
    }

    void add_bystander(const std::map<std::size_t, Levels>& by_week, std::size_t part) {
        Levels usual{};
        for (const auto& [week, levels] : by_week) {
            for (std::size_t i = 0; i < usual.size(); ++i) usual[i] += levels[i] / count_as_real(by_week.size());
        }
        for (const auto& [week, levels] : by_week) {
            Drift& drift = drifts_.at(week);
            for (Drift::Total* total : {&drift.all, &drift.by_part[part]}) {
                ++total->users;
                for (std::size_t i = 0; i < usual.size(); ++i) total->sum[i] += levels[i] - usual[i];
            }
        }
    }

    std::vector<Point> points_;
    std::map<std::size_t, Drift> drifts_;  // by week
    std::map<std::size_t, std::size_t> parts_by_user_;
};

std::optional<MailEffect::Estimate> jackknife(const MailRegression& regression, std::size_t freedom) {
    std::vector<double> differences;
    for (std::size_t part = 0; part <= regression.parts(); ++part) {
        const auto each = regression.difference_without(part);
        if (!each) return std::nullopt;
        differences.push_back(*each);
    }
    const double difference = differences.back();
    const double squares = std::accumulate(differences.begin(), differences.end(), 0.0, [&](double sum, double each) {
        return sum + (each - difference) * (each - difference);
    });
    // The floor keeps rounding from passing for an effect where all users are exactly alike.
    const double error = std::max(1e-6, std::sqrt(squares * (1 - 1 / count_as_real(regression.parts()))));
    const double margin = student_bound(impact_error_rate, freedom) * error;
    return {{difference, difference - margin, difference + margin, student_tails(difference / error, freedom)}};
}

// At the 1% level. Those who go on are then no longer alike.
bool stop_unequally(const Cohort& a, const Cohort& b) {
    const double in_a = count_as_real(a.entries.size() + a.stopped);
    const double in_b = count_as_real(b.entries.size() + b.stopped);
    const double share = count_as_real(a.stopped + b.stopped) / (in_a + in_b);
    const double gap = count_as_real(a.stopped) / in_a - count_as_real(b.stopped) / in_b;
    return std::abs(gap) > 2.576 * std::sqrt(share * (1 - share) * (1 / in_a + 1 / in_b));
}

std::string why_cohorts_cannot_tell(const SectionWeeks& history, const Cohorts& cohorts) {
    const std::size_t weeks = 2 * cohorts.weeks_each_side + 1;
    const auto counted = [](std::size_t count, const char* noun) {
        return count_of(static_cast<std::int64_t>(count), noun);
    };
    if (!history.mailing_began) return "the mail history has no mail about this cluster and these partitions";
    if (cohorts.weeks_of_history < weeks)
        return fmt::format("there are measured jobs for {}, and {} are needed",
                           counted(cohorts.weeks_of_history, "week"), weeks);
    if (cohorts.mailed.users < fewest_in_cohort)
        return fmt::format("{} can be compared, and {} are needed", counted(cohorts.mailed.users, "mailed user"),
                           fewest_in_cohort);
    if (cohorts.controls.users < fewest_in_cohort) {
        return fmt::format("it has {}, and {} are needed; give it more than {} weeks of jobs from before mailing began",
                           counted(cohorts.controls.users, "control"), fewest_in_cohort, weeks);
    }
    if (stop_unequally(cohorts.mailed, cohorts.controls))
        return "far more of one group than of the other stopped running jobs, so those who went on are not alike";
    return "";
}

}  // namespace

bool MailEffect::is_clear(std::size_t comparisons) const {
    return estimate && estimate->chance * count_as_real(comparisons) < impact_error_rate;
}

MailEffect estimate_mail_effect(const SectionWeeks& history, const Cohorts& cohorts, ImpactMeasure measure) {
    const MailRegression regression{history, cohorts, measure};
    MailEffect effect{
        regression.change_of(true), regression.change_of(false), {}, why_cohorts_cannot_tell(history, cohorts)};
    if (!effect.why_unknown.empty()) return effect;
    effect.estimate =
        jackknife(regression, std::min({cohorts.mailed.users, cohorts.controls.users, regression.parts()}) - 1);
    if (!effect.estimate) effect.why_unknown = "the mailed users and the controls were not alike to begin with";
    return effect;
}

}  // namespace sluice
