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
      excluded_partitions_{set_of(section.list("excluded_partitions"))},
      excluded_qos_{set_of(section.list("excluded_qos"))},
      excluded_users_{set_of(section.list("excluded_users"))},
      min_run_s_{60 * *section.number("min_run_time")},
      includes_running_{section.flag("include_running_jobs")} {
    if (is_listed(partitions_, "*")) partitions_.clear();
    // Joined again, because a list of names is cut at each comma, also inside node[1,3].
    const std::vector<std::string> nodes = section.list("nodelist");
    if (!for_each_host(join(nodes, ","), [&](std::string_view name) { nodes_.emplace(name); })) nodes_ = set_of(nodes);
}

std::vector<Test> Scope::place_tests() const {
    std::vector<Test> tests;
    if (!cluster_.empty())
        tests.push_back(
            bounding(Reach::place, name_is(col::cluster, "its cluster {} is the section's cluster",
                                           "its cluster {} is not the section's", is_named(col::cluster, cluster_))));
    if (!partitions_.empty())
        tests.push_back(bounding(Reach::place, name_is(col::partition, "its partition {} is in partitions",
                                                       "its partition {} is not in partitions",
                                                       is_in(col::partition, set_of(partitions_)))));
    tests.push_back(bounding(Reach::place, name_is(col::partition, "its partition {} is not in excluded_partitions",
                                                   "its partition {} is in excluded_partitions",
                                                   !is_in(col::partition, excluded_partitions_))));
    tests.push_back(name_is(col::qos, "its QOS {} is not in excluded_qos", "its QOS {} is in excluded_qos",
                            !is_in(col::qos, excluded_qos_)));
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
    return has_nodes && (cluster_.empty() || job.cluster == cluster_) &&
           (partitions_.empty() || is_listed(partitions_, job.partition)) &&
           !excluded_partitions_.contains(job.partition) && !excluded_qos_.contains(job.qos);
}

bool Scope::covers_node(std::string_view key) const {
    const auto is_it = [&](const std::string& node) { return node_key(node) == key; };
    return nodes_.empty() || nodes_.contains(key) || std::any_of(nodes_.begin(), nodes_.end(), is_it);
}

std::vector<Field> Scope::needed_fields() const {
    std::vector<Field> fields{Field::user};
    if (!partitions_.empty() || !excluded_partitions_.empty()) fields.push_back(Field::partition);
    if (!excluded_qos_.empty()) fields.push_back(Field::qos);
    return fields;
}

std::string Scope::describe() const {
    std::string text = cluster_.empty() ? "" : " on cluster " + cluster_;
    if (!partitions_.empty()) text += " in partition " + join(partitions_, " or ");
    return nodes_.empty() ? text : text + " on the listed nodes";
}

}  // namespace sluice
