#include "app/impact/impact_findings.hpp"

#include <array>
#include <cmath>

#include "alerts/commands/weekly_use.hpp"
#include "base/text.hpp"
#include "model/impact/mail_effect.hpp"

namespace sluice {
namespace {

constexpr std::array impact_measures{ImpactMeasure::efficiency, ImpactMeasure::unused_hours};

std::vector<Column> impact_columns() {
    using enum Column::Kind;
    return {{"mailed_by", "", hidden},
            {"cluster", "", hidden},
            {"measure", "", hidden},
            {"label", "", text, "Measure"},
            {"mailed_before", "Mailed", real, "before"},
            {"mailed_after", "Mailed", real, "after"},
            {"controls_before", "Controls", real, "before"},
            {"controls_after", "Controls", real, "after"},
            {"difference", "", real, "Difference"},
            {"interval_low", "95%", real, "from"},
            {"interval_high", "95%", real, "to"},
            {"difference_unit", "", hidden},
            {"mailed_users", "", hidden},
            {"control_users", "", hidden},
            {"mailed_stopped", "", hidden},
            {"controls_stopped", "", hidden},
            {"verdict", "", hidden},
            {"reason", "", hidden}};
}

// One row of a section's table. Figures are rounded, so that no library's last digit shows.
class EffectRow {
public:
    EffectRow(const MailEffect& effect, ImpactMeasure measure, const MeasureNames& names, std::size_t comparisons)
        : effect_{effect},
          is_hours_{measure == ImpactMeasure::unused_hours},
          name_{is_hours_ ? names.unused : names.efficiency},
          comparisons_{comparisons} {}

    std::vector<Cell> cells(const std::string& section, const std::string& cluster, const Cohorts& cohorts) const {
        const auto count = [](std::size_t value) { return Cell{static_cast<std::int64_t>(value)}; };
        std::vector<Cell> row{{section},
                              name_cell(cluster),
                              {std::string{is_hours_ ? "unused_hours" : "efficiency"}},
                              {name_ + (is_hours_ ? " a week" : " (%)")}};
        for (const auto& change : {effect_.mailed, effect_.controls})
            row.insert(row.end(), {change ? level(change->before) : Cell{}, change ? level(change->after) : Cell{}});
        if (const auto& estimate = effect_.estimate)
            row.insert(row.end(), {gap(estimate->difference), gap(estimate->low), gap(estimate->high)});
        row.resize(row.size() + (effect_.estimate ? 0 : 3));
        row.insert(row.end(), {{std::string{is_hours_ ? "percent" : "points"}},
                               count(cohorts.mailed.users),
                               count(cohorts.controls.users),
                               count(cohorts.mailed.stopped),
                               count(cohorts.controls.stopped),
                               {verdict()},
                               name_cell(effect_.why_unknown)});
        return row;
    }

    std::string sentence() const {
        if (!effect_.estimate) return fmt::format("{}: the data cannot tell, since {}.", name_, effect_.why_unknown);
        const MailEffect::Estimate& estimate = *effect_.estimate;
        if (effect_.is_clear(comparisons_)) {
            return fmt::format("{}: {} after mail, by {:.1f}{} against the controls.", name_, verdict(),
                               std::abs(in_units(estimate.difference)), is_hours_ ? "%" : " points");
        }
        if (effect_.is_clear(1))
            return fmt::format("{}: no clear effect. Among {} comparisons, one like this can be chance.", name_,
                               comparisons_);
        return fmt::format("{}: no clear effect. Anything from {} to {}{} fits the data.", name_,
                           gap(estimate.low).shown, gap(estimate.high).shown, is_hours_ ? "" : " points");
    }

private:
    std::string verdict() const {
        if (!effect_.estimate) return "cannot_tell";
        if (!effect_.is_clear(comparisons_)) return "no_clear_effect";
        return (effect_.estimate->difference < 0) == is_hours_ ? "better" : "worse";
    }

    // Adding 0 turns -0 into 0.
    double in_units(double difference) const {
        return round_to(is_hours_ ? 100 * std::expm1(difference) : difference, 1) + 0.0;
    }
    Cell gap(double difference) const {
        return {in_units(difference), fmt::format("{:+.1f}{}", in_units(difference), is_hours_ ? "%" : "")};
    }
    Cell level(double mean) const {
        const double value = round_to(is_hours_ ? std::expm1(mean) : mean, 1);
        return {value, fmt::format("{:.1f}", value)};
    }

    const MailEffect& effect_;
    bool is_hours_;
    std::string name_;
    std::size_t comparisons_;
};

struct SectionImpact {
    Cohorts cohorts;
    std::array<MailEffect, impact_measures.size()> effects = {};
};

std::string who_is_compared(const Cohorts& cohorts) {
    const auto counted = [](std::size_t count, const char* noun) {
        return count_of(static_cast<std::int64_t>(count), noun);
    };
    std::string text =
        fmt::format("It compares {} of {} with {}, over {} before and after.", cohorts.mailed.users,
                    counted(cohorts.ever_mailed, "mailed user"), counted(cohorts.controls.users, "control"),
                    counted(cohorts.weeks_each_side, "week"));
    if (cohorts.mailed.stopped + cohorts.controls.stopped > 0) {
        text +=
            fmt::format(" Left out for having no measured job afterwards: {} and {}.",
                        counted(cohorts.mailed.stopped, "mailed user"), counted(cohorts.controls.stopped, "control"));
    }
    return text;
}

Finding finding_of_impact(const AlertSection& alert, const SectionImpact& impact, std::size_t comparisons) {
    Finding finding = alert.blank_finding();
    const std::string name = finding.name();
    finding.alert = "impact";
    finding.title = "Mail of " + name + (finding.cluster.empty() ? "" : " on " + finding.cluster);
    finding.table.columns = impact_columns();
    const MeasureNames names = names_of(alert.kind().wasted);
    const std::string& why_unknown = impact.effects.front().why_unknown;
    const bool has_one_reason = !why_unknown.empty() && why_unknown == impact.effects.back().why_unknown;
    if (has_one_reason) finding.notes.push_back(fmt::format("The data cannot tell, since {}.", why_unknown));
    for (std::size_t i = 0; i < impact_measures.size(); ++i) {
        const EffectRow row{impact.effects[i], impact_measures[i], names, comparisons};
        finding.table.rows.push_back(row.cells(name, finding.cluster, impact.cohorts));
        if (!has_one_reason) finding.notes.push_back(row.sentence());
    }
    if (impact.cohorts.ever_mailed > 0) finding.notes.push_back(who_is_compared(impact.cohorts));
    if (!has_one_reason && impact.cohorts.bystanders.size() < fewest_in_cohort) {
        finding.notes.push_back(
            fmt::format("Fewer than {} users never met the thresholds, so a change of the whole site cannot be told "
                        "from that of the mail.",
                        fewest_in_cohort));
    }
    return finding;
}

}  // namespace

std::vector<Finding> impact_findings(const std::vector<AlertSection>& sections,
                                     const std::vector<SectionWeeks>& histories, std::size_t weeks_each_side) {
    std::vector<SectionImpact> impacts;
    std::size_t comparisons = 0;
    for (const SectionWeeks& history : histories) {
        impacts.push_back({choose_cohorts(history, weeks_each_side)});
        SectionImpact& impact = impacts.back();
        for (std::size_t i = 0; i < impact_measures.size(); ++i) {
            impact.effects[i] = estimate_mail_effect(history, impact.cohorts, impact_measures[i]);
            comparisons += impact.effects[i].estimate ? 1U : 0U;
        }
    }
    std::vector<Finding> findings;
    findings.reserve(sections.size());
    for (std::size_t i = 0; i < sections.size(); ++i)
        findings.push_back(finding_of_impact(sections[i], impacts[i], comparisons));
    return findings;
}

}  // namespace sluice
