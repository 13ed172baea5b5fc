#include "alerts/scope.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/host_list.hpp"

namespace sluice {
namespace {

std::set<std::string, std::less<>> set_of(const std::vector<std::string>& names) {
    return {names.begin(), names.end()};
}

}  // namespace

Scope::Scope(const Section& section)
    : cluster_{section.text("cluster")},
      partitions_{section.list("partitions")},
      excluded_users_{set_of(section.list("excluded_users"))},
      min_run_s_{60 * *section.number("min_run_time")},
      includes_running_{section.flag("include_running_jobs")} {
    if (is_listed(partitions_, "*")) partitions_.clear();
    if (!cluster_.empty())
        rules_.push_back({col::cluster,
                          &Job::cluster,
                          Field::unused,
                          {cluster_},
                          false,
                          "its cluster {} is the section's cluster",
                          "its cluster {} is not the section's"});
    if (!partitions_.empty())
        rules_.push_back({col::partition, &Job::partition, Field::partition, set_of(partitions_), false,
                          "its partition {} is in partitions", "its partition {} is not in partitions"});
    rules_.push_back({col::partition, &Job::partition, Field::partition, set_of(section.list("excluded_partitions")),
                      true, "its partition {} is not in excluded_partitions",
                      "its partition {} is in excluded_partitions"});
    rules_.push_back({col::qos, &Job::qos, Field::qos, set_of(section.list("excluded_qos")), true,
                      "its QOS {} is not in excluded_qos", "its QOS {} is in excluded_qos", Reach::threshold});
    // Joined again, because a list of names is cut at each comma, also inside node[1,3].
    const std::vector<std::string> nodes = section.list("nodelist");
    if (!for_each_host(join(nodes, ","), [&](std::string_view name) { nodes_.emplace(name); })) nodes_ = set_of(nodes);
}

std::vector<Test> Scope::place_tests() const {
    std::vector<Test> tests;
    for (const NameRule& rule : rules_) {
        const Expr has_name = is_in(rule.column, rule.names);
        tests.push_back(
            bounding(rule.reach, name_is(rule.column, rule.passed, rule.failed, rule.excludes ? !has_name : has_name)));
    }
    if (nodes_.empty()) return tests;
    tests.push_back(bounding(Reach::place, that("all its nodes are in nodelist", "not all its nodes are in nodelist",
                                                of_record([nodes = nodes_](const MeasuredJob& job) {
                                                    return job.ran_only_on(
                                                        [&](std::string_view node) { return nodes.contains(node); });
                                                }))));
    return tests;
}

Test Scope::length_test(const Expr& counted_s) const {
    const Limit minutes{"min_run_time", min_run_s_ > 0 ? std::optional{min_run_s_ / 60} : std::nullopt};
    return {"minutes run", counted_s >= min_run_s_, counted_s / 60, ">=", minutes};
}

Test Scope::user_test() const {
    return that("its user is not in excluded_users", "its user is in excluded_users",
                !is_in(col::user, excluded_users_));
}

Test Scope::ending_test() const {
    return that("it has ended, or include_running_jobs is set",
                "it is still running, and include_running_jobs is not set",
                includes_running_ ? Expr{1} : !col::is_still_open);
}

bool Scope::covers(const Job& job) const {
    bool has_nodes = true;
    if (!nodes_.empty() &&
        !for_each_host(job.node_list, [&](std::string_view node) { has_nodes &= nodes_.contains(node); }))
        return false;
    const auto passes = [&](const NameRule& rule) { return rule.names.contains(job.*rule.member) != rule.excludes; };
    return has_nodes && std::ranges::all_of(rules_, passes);
}

bool Scope::covers_node(std::string_view key) const {
    const auto is_it = [&](const std::string& node) { return node_key(node) == key; };
    return nodes_.empty() || nodes_.contains(key) || std::any_of(nodes_.begin(), nodes_.end(), is_it);
}

std::vector<Field> Scope::needed_fields() const {
    std::vector<Field> fields{Field::user};
    for (const NameRule& rule : rules_) {
        if (!rule.names.empty() && rule.field != Field::unused) fields.push_back(rule.field);
    }
    return fields;
}

std::string Scope::describe() const {
    std::string text = cluster_.empty() ? "" : " on cluster " + cluster_;
    if (!partitions_.empty()) text += " in partition " + join(partitions_, " or ");
    return nodes_.empty() ? text : text + " on the listed nodes";
}

}  // namespace sluice
