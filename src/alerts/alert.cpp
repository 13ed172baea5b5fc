#include "alerts/alert.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "alerts/wording.hpp"

namespace sluice {

Sum Alert::declare_sum() {
    return shape_.sums.emplace_back(Sum{shape_.sums.size(), shape_.cells++});
}

Top Alert::declare_top(std::size_t size) {
    return shape_.tops.emplace_back(Top{shape_.tops.size(), shape_.cells++, size});
}

void Alert::leave_out(const MeasuredJob& job, Unmeasured reason, Fold& fold) {
    job.checks().that("it has the measure that the alert needs", false);
    count_as_unmeasured(job, reason, fold);
}

Checks Alert::checks_of(std::string_view key) const {
    if (!traces_) return Checks{};
    const auto found = traces_->find(key);
    return Checks{found == traces_->end() ? nullptr : &found->second};
}

std::vector<std::string> Alert::traced_keys() const {
    std::vector<std::string> keys;
    if (traces_)
        std::transform(traces_->begin(), traces_->end(), std::back_inserter(keys),
                       [](const auto& entry) { return entry.first; });
    return keys;
}

void Alert::count_as_unmeasured(const MeasuredJob& job, Unmeasured reason, Fold& fold) {
    // The job has the measure, but not in the detail that this alert needs.
    if (reason == Unmeasured::none) reason = Unmeasured::no_data;
    job.note_unmeasured(reason);
    fold.unmeasured.add(job.record().state.phase == Phase::ended ? reason : Unmeasured::running);
}

void Alert::account_for_left_out(const UnmeasuredCounts& counts, std::string_view needs, Finding& finding) const {
    const std::int64_t running = counts[Unmeasured::running];
    finding.unmeasured = counts;
    finding.unmeasured.add(Unmeasured::running, -running);
    std::vector<std::string> parts;
    if (const std::int64_t ended = finding.unmeasured.total(); ended > 0)
        parts.push_back(fmt::format("{} ({})", count_of(ended, "unmeasured job"), finding.unmeasured.describe()));
    if (running > 0) parts.push_back(count_of(running, "running job"));
    if (finding.why_empty.empty()) finding.why_empty = fmt::format("no job{} meets its conditions", scope_.describe());
    if (parts.empty()) return;
    finding.notes.insert(finding.notes.begin(), fmt::format("Left out: {}.", join(parts, " and ")));
    finding.why_empty += fmt::format("; it left out {}, since it needs {}", join(parts, " and "), needs);
}

std::vector<const GroupEntry*> Alert::passing(const Groups& groups, const Test& test) {
    std::vector<const GroupEntry*> entries;
    for (const GroupEntry& entry : groups) {
        if (test(entry.second)) entries.push_back(&entry);
    }
    return entries;
}

std::vector<const GroupEntry*> Alert::ranked(const Groups& groups, const Test& test, Sum by, std::size_t limit) const {
    std::vector<const GroupEntry*> entries = passing(groups, test);
    std::stable_sort(entries.begin(), entries.end(),
                     [&](const auto* a, const auto* b) { return a->second[by] > b->second[by]; });
    for (std::size_t place = 0; traces_ && limit != all && place < entries.size(); ++place)
        checks_of(entries[place]->first)
            .at_most("rank", static_cast<double>(place + 1), "num_top_users", static_cast<double>(limit));
    entries.resize(std::min(entries.size(), limit));
    return entries;
}

Wide Alert::total_of(const Groups& groups, Sum sum) {
    Wide total = 0;
    for (const auto& [key, group] : groups) total += group[sum];
    return total;
}

Letter Alert::letter_to(const std::string& user, const std::string& partitions, const Table& table,
                        std::size_t indent) const {
    Letter letter{user, {}, {}};
    letter.tags["CLUSTER"] = section().has("cluster") ? section().text("cluster") : "the cluster";
    letter.tags["DAYS"] = fmt::to_string(circumstances().days);
    letter.tags["PARTITIONS"] = partitions;
    letter.tags["TABLE"] = table_tag(table, indent);
    return letter;
}

Letter Alert::letter_about(const std::vector<KeptJob>& jobs, const Table& table, std::size_t indent) const {
    Letter letter = letter_to(jobs.front().user, partitions_of(jobs), table, indent);
    letter.tags["NUM-JOBS"] = fmt::to_string(jobs.size());
    letter.tags["JOBID"] = jobs.front().id;
    letter.tags["JOBSTATS"] = command_tag("jobstats", jobs.front().id, indent);
    letter.tags["SBATCH-FIT"] = fit_tag(jobs.front(), indent);
    return letter;
}

void Alert::copy_keys(Letter& letter, const std::vector<std::pair<std::string, std::string_view>>& keys_by_tag) const {
    for (const auto& [tag, key] : keys_by_tag) {
        if (section().has(key)) letter.tags[tag] = section().text(key);
    }
}

}  // namespace sluice
