#include "report/explanation_verdicts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "model/review.hpp"
#include "report/explanation_report.hpp"

namespace sluice {
namespace {

std::string_view relation_words(const TracedCheck& check) {
    if (check.relation == ">") return check.passed ? "above" : "not above";
    if (check.relation == ">=") return check.passed ? "at least" : "below";
    if (check.relation == "<") return check.passed ? "below" : "not below";
    return check.passed ? "at most" : "above";
}

// Without the value, so that it is the same for tasks that fail in the same way.
std::string reason_words(const TracedCheck& check) {
    if (check.value && check.limit)
        return fmt::format("{} {} {}", check.subject, relation_words(check), limit_text(check));
    if (check.passed) return check.subject;
    return check.otherwise.empty() ? "it fails the test that " + check.subject : check.otherwise;
}

// Such as "hours = 12, below 50 (absolute_thres_hours)".
std::string plain_words(const TracedCheck& check) {
    if (!check.value || !check.limit) return reason_words(check);
    return fmt::format("{} = {}, {} {}", check.subject, value_text(check), relation_words(check), limit_text(check));
}

Reach reach_of(const Verdict& verdict) {
    return verdict.deciding() ? verdict.deciding()->reach : Reach::threshold;
}

std::string section_name(const Verdict& verdict) {
    return verdict.section.empty() ? "--" + verdict.alert : printable(verdict.section);
}

std::string_view outcome_words(const Verdict& verdict) {
    return verdict.is_flagged ? "FLAGGED" : verdict.of_job.group ? "not flagged, though the job counts" : "not flagged";
}

std::string_view mail_words(bool has_letter) {
    return has_letter ? "; the user is due a letter" : "";
}

std::string verdict_lines(const Verdict& verdict, bool in_full) {
    std::string text =
        fmt::format("  {}: {}{}\n", section_name(verdict), outcome_words(verdict), mail_words(verdict.has_letter));
    for (const Trace* trace : {&verdict.of_job, &verdict.of_user}) {
        for (const TracedCheck& check : trace->checks) {
            const bool is_threshold = verdict.is_flagged && !check.key.empty();
            if (!in_full && &check != verdict.deciding() && !check.is_for_mail && !is_threshold) continue;
            const std::string_view about = check.is_for_mail ? "email" : trace == &verdict.of_job ? "job" : "user";
            text += fmt::format("      {}: {}\n", about, printable(plain_words(check)));
        }
    }
    return text;
}

// The sections that are not listed one by one.
class UnlistedSections {
public:
    void add(const Verdict& verdict) {
        if (reach_of(verdict) == Reach::place) {
            ++of_other_places_;
        } else if (reach_of(verdict) == Reach::kind) {
            ++of_other_kinds_;
        } else {
            ++by_reason_[reason_words(*verdict.deciding())];
        }
    }

    std::string lines(const std::vector<Verdict>& all) const {
        std::string text;
        for (const auto& [reason, count] : by_reason_) {
            const std::string who = count == std::ssize(all) ? "any section" : count_of(count, "section");
            text += fmt::format("  Not flagged by {}: {}.\n", who, printable(reason));
        }
        std::vector<std::string> parts;
        if (of_other_places_ > 0) parts.push_back(count_of(of_other_places_, "section") + " for other places");
        if (of_other_kinds_ > 0) parts.push_back(count_of(of_other_kinds_, "section") + " for other kinds of job");
        if (!parts.empty()) text += fmt::format("  Not shown: {}; see --verbose.\n", join(parts, " and "));
        return text;
    }

private:
    std::int64_t of_other_places_ = 0;
    std::int64_t of_other_kinds_ = 0;
    std::map<std::string, std::int64_t> by_reason_;
};

// One section's verdicts on all tasks.
struct TaskCounts {
    std::int64_t flagged = 0;
    std::string_view first_flagged;
    bool has_letter = false;
    bool could_apply = false;
    std::map<std::string, std::int64_t> by_reason;

    void add(const Verdict& verdict, std::string_view id) {
        const std::int64_t tasks = tasks_in_range(id);
        has_letter |= verdict.has_letter;
        could_apply |= reach_of(verdict) == Reach::threshold;
        if (verdict.is_flagged) {
            if (flagged == 0) first_flagged = id;
            flagged += tasks;
        } else if (const TracedCheck* check = verdict.deciding()) {
            by_reason[(verdict.of_job.group ? "for the user, " : "") + reason_words(*check)] += tasks;
        }
    }

    std::string lines(const std::string& name) const {
        constexpr std::size_t most_reasons = 3;
        std::vector<std::pair<std::string, std::int64_t>> reasons{by_reason.begin(), by_reason.end()};
        std::stable_sort(reasons.begin(), reasons.end(),
                         [](const auto& a, const auto& b) { return a.second > b.second; });
        const std::string outcome =
            flagged > 0 ? fmt::format("FLAGGED {}, such as {}", count_of(flagged, "task"), printable(first_flagged))
                        : "no task flagged";
        std::string text = fmt::format("  {}: {}{}\n", name, outcome, mail_words(has_letter));
        std::int64_t others = 0;
        for (std::size_t i = 0; i < reasons.size(); ++i) {
            if (i < most_reasons) {
                text += fmt::format("      {}: {}\n", count_of(reasons[i].second, "task"), printable(reasons[i].first));
            } else {
                others += reasons[i].second;
            }
        }
        return others > 0 ? text + fmt::format("      {}: other reasons\n", count_of(others, "task")) : text;
    }
};

}  // namespace

std::string verdicts_on_job(const Explanation& job, bool in_full) {
    std::map<std::string_view, std::size_t> sections_by_reason;
    for (const Verdict& verdict : job.verdicts) {
        if (verdict.deciding() && !verdict.has_letter) ++sections_by_reason[verdict.deciding()->otherwise];
    }
    std::string flagged;
    std::string rest;
    UnlistedSections unlisted;
    for (const Verdict& verdict : job.verdicts) {
        const TracedCheck* check = verdict.deciding();
        const bool is_common = check && !check->otherwise.empty() && !verdict.has_letter && !verdict.of_job.group &&
                               sections_by_reason.at(check->otherwise) > 2;
        if (!in_full && (is_common || reach_of(verdict) != Reach::threshold)) {
            unlisted.add(verdict);
        } else {
            (verdict.is_flagged ? flagged : rest) += verdict_lines(verdict, in_full);
        }
    }
    return flagged + rest + unlisted.lines(job.verdicts);
}

std::string verdicts_on_tasks(std::span<const Explanation* const> tasks) {
    const std::vector<Verdict>& sections = tasks.front()->verdicts;
    std::string flagged;
    std::string rest;
    UnlistedSections unlisted;
    for (std::size_t i = 0; i < sections.size(); ++i) {
        TaskCounts counts;
        for (const Explanation* task : tasks) counts.add(task->verdicts.at(i), task->row.text(col::job_id));
        if (counts.could_apply) {
            (counts.flagged > 0 ? flagged : rest) += counts.lines(section_name(sections[i]));
        } else {
            unlisted.add(sections[i]);
        }
    }
    return flagged + rest + unlisted.lines(sections);
}

}  // namespace sluice
