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
    entries.resize(std::min(entries.size(), limit));
    return entries;
}

Wide Alert::total_of(const Groups& groups, Sum sum) {
    Wide total = 0;
    for (const auto& [key, group] : groups) total += group[sum];
    return total;
}

bool Alert::is_among_top(std::string_view key, std::int64_t rank, bool zero_is_all) const {
    const double limit = number("num_top_users");
    return (zero_is_all && limit == 0) ||
           checks_of(key).at_most("rank", static_cast<double>(rank), "num_top_users", limit);
}

void Alert::note_hidden(std::int64_t users, Finding& finding) const {
    finding.hidden_users = users;
    if (users == 0) return;
    finding.notes.push_back(fmt::format("num_top_users is {}, which hides {} over the thresholds from report and mail.",
                                        section().text("num_top_users"), count_of(users, "more user")));
}

SuggestedRequest Alert::fit_of(const KeptJob& job) const {
    const SuggestedRequest* of_array =
        job.is_task() ? context().array_requests.of(job.cluster(), job.order.number) : nullptr;
    return of_array ? *of_array : job.fit.empty() ? SuggestedRequest{} : job.fit.front();
}

std::string Alert::fit_tag(const KeptJob& job, const SuggestedRequest& fit, std::size_t indent) {
    std::vector<std::string> lines = fit.sbatch_lines();
    const std::string subject = job.is_task() ? fmt::format("every task of job {}", job.order.number) : "job " + job.id;
    lines.insert(lines.begin(),
                 fmt::format("# {} for {}", lines.empty() ? "Nothing can be suggested yet" : "Enough", subject));
    return indented(lines, indent);
}

Letter Alert::letter_to(const std::string& user, const std::string& partitions, const Table& table,
                        std::size_t indent) const {
    Letter letter{user, {}, {}};
    letter.tags["CLUSTER"] = section().has("cluster") ? section().text("cluster") : "the cluster";
    letter.tags["DAYS"] = fmt::to_string(context().days);
    letter.tags["PARTITIONS"] = partitions;
    letter.tags["TABLE"] = table_tag(table, indent);
    return letter;
}

Letter Alert::letter_about(const std::vector<KeptJob>& jobs, const Table& table, std::size_t indent) const {
    const std::vector<std::size_t> shown = worst_places(jobs);
    const KeptJob& first = jobs[shown.front()];
    Letter letter = letter_to(first.user, partitions_of(jobs), {table.columns}, indent);
    letter.tags["TABLE"] = table_tag(table, shown, indent);
    letter.tags["NUM-JOBS"] = fmt::to_string(jobs.size());
    letter.tags["JOBID"] = first.id;
    letter.tags["JOBSTATS"] = command_tag("jobstats", first.id, indent);
    letter.tags["SBATCH-FIT"] = fit_tag(first, fit_of(first), indent);
    return letter;
}

void Alert::copy_keys(Letter& letter, const std::vector<std::pair<std::string, std::string_view>>& keys_by_tag) const {
    for (const auto& [tag, key] : keys_by_tag) {
        if (section().has(key)) letter.tags[tag] = section().text(key);
    }
}

}  // namespace sluice
