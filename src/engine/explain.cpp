#include "engine/explain.hpp"

#include <algorithm>

namespace sluice {

bool is_asked_for(const Job& job, const std::vector<std::string>& ids) {
    const auto has = [&](std::string_view id) { return std::binary_search(ids.begin(), ids.end(), id); };
    const auto has_number = [&](Maybe number) { return number && has(fmt::format_int{*number}.c_str()); };
    return !ids.empty() && (has(job.id_text) || has_number(job.id.number) || has_number(job.raw_id));
}

Expr may_be_asked_for(const std::vector<std::string>& ids) {
    Maybe least;
    Maybe most;
    for (std::string_view id : ids) {
        const Maybe number = take_digits(id);
        keep_min(least, number);
        keep_max(most, number);
    }
    if (!least) return 0;
    const auto is_between = [&](Col column) { return column >= real_of(least) && column <= real_of(most); };
    return is_between(col::job_number) || is_between(col::raw_id);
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
        if (!lack.empty()) verdict.of_job = {{{.subject = "the section can run (" + lack + ")"}}, {}};
        if (!verdict.of_job.group) continue;
        verdict.of_user = traces.at(*verdict.of_job.group);
        verdict.is_flagged = verdict.deciding() == nullptr;
        verdict.has_letter = std::any_of(finding.letters.begin(), finding.letters.end(), [&](const Letter& letter) {
            return letter.user == explanation.row.text(col::user);
        });
    }
}

}  // namespace sluice
