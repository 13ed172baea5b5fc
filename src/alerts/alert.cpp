#include "alerts/alert.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "alerts/common_request.hpp"
#include "alerts/wording.hpp"
#include "query/filter_tests.hpp"

namespace sluice {
namespace {

Filter filter_of(const AlertSetup& setup) {
    const auto typed = [&](const FilterKey& key) {
        // JDS has this key, and wants all of a job's nodes in it, as `Scope` does.
        if (key.values == &Filter::nodes || !setup.section.has(key.key)) return TypedFilter{};
        const std::string text = join(setup.section.list(key.key), ",");
        return TypedFilter{text.empty() ? "," : text, setup.section.place(key.key)};
    };
    return parse_filter(typed, setup.context.zone, setup.context.now);
}

}  // namespace

Alert::Alert(const AlertSetup& setup, std::vector<Col> key, Jobs jobs)
    : Query{{.key = std::move(key),
             .counted_s = Terms{setup.context.counted_from()}.counted_s(),
             .is_for_mail = setup.context.needs_letters && !setup.context.is_study,
             .trusts_multi_gpu_peaks = setup.context.trust_multi_gpu_peaks,
             .keeps_running_jobs = jobs == Jobs::running}},
      setup_{setup},
      terms_{setup.context.counted_from()},
      scope_{setup.section},
      filter_{filter_of(setup)} {
    for (Test& test : scope_.place_tests()) where(std::move(test));
    for (Test& test : filter_tests(filter_)) where(std::move(test));
    count_scope();
    const Expr is_pending = is(col::phase, Phase::pending);
    where(jobs == Jobs::pending ? bounding(Reach::kind, that("it is pending", "it is not pending", is_pending))
                                : bounding(Reach::run, that("it has started", "it has not started", !is_pending)));
    if (jobs == Jobs::running)
        where(bounding(Reach::kind,
                       that("it is running on GPUs", "it is not running on GPUs",
                            is_named(col::state, "RUNNING") && col::recorded_gpus > 0 && is_known(col::start))));
}

void Alert::admit() {
    where(scope_.length_test(counted_s()));
    where(scope_.user_test());
    where(scope_.ending_test());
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

void Alert::account_for_left_out(const UnmeasuredCounts& counts, std::string_view needs, Finding& finding) const {
    const std::int64_t running = counts[Unmeasured::running];
    finding.unmeasured = counts;
    finding.unmeasured.add(Unmeasured::running, -running);
    std::vector<std::string> parts;
    if (const std::int64_t ended = finding.unmeasured.total(); ended > 0)
        parts.push_back(fmt::format("{} ({})", count_of(ended, "unmeasured job"), finding.unmeasured.describe()));
    if (running > 0) parts.push_back(count_of(running, "running job").append(running_jobs_lack()));
    if (finding.why_empty.empty()) finding.why_empty = fmt::format("no job{} meets its conditions", scope_.describe());
    if (parts.empty()) return;
    finding.notes.insert(finding.notes.begin(), fmt::format("Left out: {}.", join(parts, " and ")));
    finding.why_empty += fmt::format("; it left out {}, since it needs {}", join(parts, " and "), needs);
}

GroupList Alert::passing(GroupList groups, const std::function<bool(const Group&)>& test) {
    std::erase_if(groups, std::not_fn(test));
    return groups;
}

GroupList Alert::ranked(GroupList groups, Sum by, std::size_t most) {
    std::stable_sort(groups.begin(), groups.end(), [&](const Group& a, const Group& b) { return a[by] > b[by]; });
    groups.erase(groups.begin() + static_cast<std::ptrdiff_t>(std::min(groups.size(), most)), groups.end());
    return groups;
}

bool Alert::is_among_top(std::string_view key, std::int64_t rank, bool zero_is_all) const {
    const double most = number("num_top_users");
    return (zero_is_all && most == 0) ||
           checks_of(key).at_most("rank", static_cast<double>(rank), "num_top_users", most);
}

void Alert::note_hidden(std::int64_t users, Finding& finding) const {
    finding.hidden_users = users;
    if (users == 0) return;
    finding.notes.push_back(fmt::format("num_top_users is {}, which hides {} over the thresholds from report and mail.",
                                        section().text("num_top_users"), count_of(users, "more user")));
}

SuggestedRequest Alert::fit_of(const std::vector<KeptJob>& jobs) const {
    return common_request(jobs, context().related_attempts);
}

std::string Alert::fit_tag(const std::vector<KeptJob>& jobs, const SuggestedRequest& fit, std::size_t indent) {
    std::vector<std::string> lines = fit.sbatch_lines();
    const std::string_view verdict = !lines.empty()    ? "Enough"
                                     : jobs.size() > 1 ? "No one request can be suggested"
                                                       : "Nothing can be suggested yet";
    lines.insert(lines.begin(), fmt::format("# {} for {}", verdict, each_of(jobs)));
    return indented(lines, indent);
}

void Alert::advise_on(const GroupList& groups, std::optional<JobList> all_jobs, Letter& letter) const {
    if (!all_jobs) return;
    std::vector<KeptJob> jobs;
    for (const Group& group : groups) jobs.insert(jobs.end(), group[*all_jobs].begin(), group[*all_jobs].end());
    letter.tags["SBATCH-FIT"] = jobs.empty() ? "" : fit_tag(jobs, fit_of(jobs));
    if (needs_remarks()) add_jobs(letter.remark, jobs);
}

void Alert::add_jobs(Remark& remark, const std::vector<KeptJob>& jobs) const {
    std::map<std::pair<std::string, std::int64_t>, SuggestedRequest> arrays;
    for (const KeptJob& job : jobs) {
        const std::pair array{job.cluster(), job.order.number};
        if (job.is_task() && !arrays.contains(array)) arrays[array] = fit_of(job);
        remark.jobs.emplace_back(job).fit = {job.is_task() ? arrays[array] : fit_of(job)};
    }
}

Letter Alert::letter_to(const std::string& user, const std::string& partitions, const Table& table,
                        std::size_t indent) const {
    Letter letter{user, {}, {}};
    letter.tags["CLUSTER"] = section().has("cluster") ? section().text("cluster") : "the cluster";
    letter.tags["DAYS"] = fmt::to_string(context().days);
    letter.tags["DIAGNOSIS"] = "";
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
    letter.tags["DIAGNOSIS"] = first.diagnosis;
    letter.tags["SBATCH-FIT"] = fit_tag(jobs, fit_of(jobs), indent);
    return letter;
}

void Alert::copy_keys(Letter& letter, const std::vector<std::pair<std::string, std::string_view>>& keys_by_tag) const {
    for (const auto& [tag, key] : keys_by_tag) {
        if (section().has(key)) letter.tags[tag] = section().text(key);
    }
}

}  // namespace sluice
