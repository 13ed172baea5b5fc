#include "engine/explain.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace sluice {

std::vector<Explanation> in_attempt_order(std::vector<Explanation> explanations) {
    const auto place = [](const Explanation& each) {
        return std::tuple{each.order, each.row[col::start], each.row.text(col::job_id), each.row[col::elapsed_s]};
    };
    std::sort(explanations.begin(), explanations.end(),
              [&](const Explanation& a, const Explanation& b) { return place(a) < place(b); });
    std::map<std::array<std::string_view, 3>, std::int64_t> earlier_s;
    for (Explanation& each : explanations) {
        const Row& row = each.row;
        std::int64_t& so_far_s = earlier_s[{row.text(col::cluster), row.text(col::job_id), row.text(col::user)}];
        each.fit.add_earlier_attempts(so_far_s);
        so_far_s += row[col::elapsed_s].value_or(0);
    }
    return explanations;
}

GroupTraces traces_to_follow(const std::vector<Explanation>& explanations, std::size_t place) {
    GroupTraces traces;
    for (const Explanation& explanation : explanations) {
        if (const auto& group = explanation.verdicts.at(place).of_job.group) traces.try_emplace(*group);
    }
    return traces;
}

void complete_verdicts(std::vector<Explanation>& explanations, std::size_t place, const GroupTraces& traces,
                       const Finding& finding, const std::string& lack) {
    for (Explanation& explanation : explanations) {
        Verdict& verdict = explanation.verdicts.at(place);
        verdict.alert = finding.alert;
        verdict.section = finding.section;
        if (!lack.empty())
            verdict.of_job = {
                {{.subject = "the section can run (" + lack + ")", .otherwise = "the section cannot run: " + lack}},
                {}};
        if (!verdict.of_job.group) continue;
        verdict.of_user = traces.at(*verdict.of_job.group);
        verdict.is_flagged = verdict.deciding() == nullptr;
        verdict.has_letter = std::any_of(finding.letters.begin(), finding.letters.end(), [&](const Letter& letter) {
            return letter.user == explanation.row.text(col::user);
        });
    }
}

}  // namespace sluice
