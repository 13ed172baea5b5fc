#include "engine/verdicts.hpp"

#include <algorithm>

#include <map>
#include "alerts/shape_check.hpp"
#include "engine/explain.hpp"

namespace sluice {
namespace {

using Keys = std::vector<std::vector<std::string>>;  // by alert

// Empty if every file can serve the alert.
std::string find_lack(const AlertSection& alert, const Alert& instance, const WorkPlan& work) {
    std::vector<std::vector<Field>> needs = alert.kind().columns;
    std::ranges::copy(instance.needed_fields(), std::back_inserter(needs));
    for (const Field field : instance.scope().needed_fields()) needs.push_back({field});
    for (const FilterKey& key : filter_keys()) {
        if (lacks_field_for(instance.filter(), key, {})) needs.push_back({find_field(key.field)->field});
    }
    for (const AccountingFile& file : work.files) {
        const FieldSet fields = file.layout.fields();
        for (const std::vector<Field>& choices : needs) {
            if (std::any_of(choices.begin(), choices.end(), [&](Field field) { return fields.has(field); })) continue;
            std::vector<std::string_view> names(choices.size());
            std::transform(choices.begin(), choices.end(), names.begin(), [](Field field) { return name_of(field); });
            return fmt::format("{} has no {} column", file.input.name, join(names, " or "));
        }
    }
    return "";
}

// Whether -M and -r leave the section any jobs.
bool is_selected(const AlertSection& alert, const Selection& selection) {
    const std::vector<std::string> partitions = alert.section.list("partitions");
    const auto is_asked_for = [&](const std::string& name) {
        return name == "*" || is_listed(selection.partitions, name);
    };
    return (selection.clusters.empty() || !alert.section.has("cluster") ||
            is_listed(selection.clusters, alert.section.text("cluster"))) &&
           (selection.partitions.empty() || std::any_of(partitions.begin(), partitions.end(), is_asked_for));
}

// An empty table is not printed, so from cron these would look like a site without waste.
void warn_of_silence(const RunSpec& spec, const AlertSection& alert, const QueryTotals& seen, const JobTotals& jobs,
                     const Finding& finding, std::vector<std::string>& warnings) {
    if (alert.section.name().empty() || alert.kind().watches_gpus || jobs.selected == 0) return;
    if (seen.jobs == 0 && spec.selection.filter.is_empty() && is_selected(alert, spec.selection)) {
        warnings.push_back(
            fmt::format("{} matches no job{}; the input has, as cluster/partition: {}", finding.name(),
                        Scope{alert.section}.describe() + (finding.filters.empty() ? "" : " with " + finding.filters),
                        join(jobs.places, " ")));
    }
    if (finding.hidden_users > 0 && finding.table.rows.empty()) {
        warnings.push_back(fmt::format("{}: num_top_users hides {} over the thresholds", finding.name(),
                                       count_of(finding.hidden_users, "user")));
    }
}

std::string filters_of(const RunSpec& spec, const Alert& instance) {
    const Selection& selection = spec.selection;
    std::vector<std::string> parts{selection.filter.describe(), instance.filter().describe()};
    // JDS's reports and letters have their own words for these.
    if (spec.task == Task::top || spec.task == Task::overview) {
        parts.front() = selection.describe_filters();
        if (!selection.clusters.empty()) parts.insert(parts.begin(), "cluster " + join(selection.clusters, " or "));
    }
    std::erase(parts, "");
    return join(parts, ", ");
}

void warn_if_nothing_was_judged(const JobTotals& jobs, const std::vector<Finding>& findings,
                                std::vector<std::string>& warnings) {
    const auto has_judged = [](const QueryTotals& section) { return section.measured_jobs > 0; };
    const auto has_rows = [](const Finding& finding) { return !finding.table.rows.empty(); };
    if (jobs.unmeasured.total() == 0 || std::any_of(jobs.sections.begin(), jobs.sections.end(), has_judged) ||
        std::any_of(findings.begin(), findings.end(), has_rows))
        return;
    warnings.push_back(
        fmt::format("no job could be judged ({}); sluice doctor gives the remedy", jobs.unmeasured.describe()));
}

// By the place of the section whose node shape its jobs contradict.
std::map<std::size_t, std::string> find_wrong_shapes(const RunSpec& spec, const GroupsByAlert& groups) {
    std::map<std::size_t, std::string> reasons;
    for (std::size_t i = 0; i < spec.alerts.size(); ++i) {
        const auto place = section_checked_by(spec.alerts[i]);
        if (!place) continue;
        Finding finding;
        spec.alerts[i].make(spec.context)->judge(groups[i].in_order(), finding);
        if (!finding.notes.empty()) reasons[*place] = finding.notes.front();
    }
    return reasons;
}

void stop_mail(const RunSpec& spec, const std::string& reason, Finding& finding, Outcome& outcome) {
    const bool is_failure = spec.task == Task::alerts && !finding.letters.empty();
    finding.letters.clear();
    finding.notes.push_back(fmt::format("{}{}.", wrong_shape_note, reason));
    (is_failure ? outcome.failures : outcome.warnings)
        .push_back(fmt::format("{} mails nobody{}: {}. Correct the node shape, or give each kind of node a section "
                               "with its nodelist; if sinfo -N -l shows that it is right, set trust_node_shape: true",
                               finding.name(), finding.cluster.empty() ? "" : " on " + printable(finding.cluster),
                               reason));
}

}  // namespace

void merge_all(GroupsByAlert& into, GroupsByAlert&& other) {
    for (std::size_t i = 0; i < into.size(); ++i) into[i].merge(std::move(other.at(i)));
}

void gather_details(Team& team, const RunSpec& spec, Analysis& analysis, GroupsByAlert& merged) {
    if (team.leads()) {
        Keys keys(merged.size());
        for (std::size_t i = 0; i < merged.size(); ++i) {
            const auto instance = spec.alerts[i].make(spec.context);
            if (instance->query().shape().samples.empty() && instance->query().shape().lists.empty()) continue;
            for (const Group& group : instance->finalists(merged[i].in_order())) keys[i].push_back(group.key());
            std::sort(keys[i].begin(), keys[i].end());
        }
        for (const int host : team.hosts()) team.send(host, Topic::finalists, keys);
    }
    GroupsByAlert details = analysis.take_details(team.receive<Keys>(0, Topic::finalists));
    team.reduce(details, Topic::details, merge_all);
    if (team.leads()) merge_all(merged, std::move(details));
}

std::vector<Finding> judge_all(const RunSpec& spec, const GroupsByAlert& groups, const WorkPlan& work,
                               Outcome& outcome) {
    const JobTotals& jobs = outcome.jobs;
    std::vector<std::string>& warnings = outcome.warnings;
    std::vector<Explanation>& explanations = outcome.explanations;
    const std::map<std::size_t, std::string> wrong_shapes = find_wrong_shapes(spec, groups);
    const auto is_section = [](const AlertSection& alert) { return !section_checked_by(alert); };
    const auto sections = static_cast<std::size_t>(std::ranges::count_if(spec.alerts, is_section));
    for (Explanation& explanation : explanations) explanation.verdicts.resize(sections);
    std::vector<Finding> findings;
    for (std::size_t i = 0; i < sections; ++i) {
        const AlertSection& alert = spec.alerts[i];
        const auto instance = alert.make(spec.context);
        const std::string lack = find_lack(alert, *instance, work);
        if (!lack.empty() && (spec.task == Task::top || spec.task == Task::overview) && !alert.is_for_page())
            fail_usage("{}, which these sums need", lack);
        Finding finding = alert.blank_finding();
        GroupTraces traces = traces_to_follow(explanations, i);
        if (!traces.empty()) instance->trace_into(traces);
        const GroupList list = lack.empty() ? groups[i].in_order() : GroupList{};
        instance->judge(list, finding);
        for (Letter& letter : finding.letters) instance->weigh(list, letter);
        if (wrong_shapes.contains(i)) stop_mail(spec, wrong_shapes.at(i), finding, outcome);
        complete_verdicts(explanations, i, traces, finding, lack);
        if (finding.filters.empty()) finding.filters = filters_of(spec, *instance);
        if (lack.empty()) {
            instance->account_for_left_out(jobs.sections.at(i).unmeasured, alert.kind().needs, finding);
            finding.users = std::ssize(jobs.sections[i].users);
            if (spec.task == Task::alerts) warn_of_silence(spec, alert, jobs.sections[i], jobs, finding, warnings);
        } else {
            finding.why_empty = lack;
            if (!alert.is_for_page() && spec.task != Task::explain)
                warnings.push_back(fmt::format("{} cannot run: {}", finding.name(), lack));
        }
        std::vector<Finding> further = std::exchange(finding.further, {});
        for (Finding& next : further)
            std::tie(next.why_empty, next.filters) = std::tie(finding.why_empty, finding.filters);
        findings.push_back(std::move(finding));
        std::move(further.begin(), further.end(), std::back_inserter(findings));
    }
    if (spec.task == Task::alerts) warn_if_nothing_was_judged(jobs, findings, warnings);
    return findings;
}

}  // namespace sluice
