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

bool Scope::covers_queue(const Job& job, Checks checks) const {
    const auto named = [&](std::string_view what, std::string_view name, std::string_view rest) {
        return checks.is_traced() ? fmt::format("its {} {} {}", what, name, rest) : "";
    };
    return (cluster_.empty() ||
            checks.that(named("cluster", job.cluster, "is the section's cluster"), job.cluster == cluster_)) &&
           (partitions_.empty() || checks.that(named("partition", job.partition, "is in partitions"),
                                               is_listed(partitions_, job.partition))) &&
           checks.that(named("partition", job.partition, "is not in excluded_partitions"),
                       !excluded_partitions_.contains(job.partition)) &&
           checks.that(named("QOS", job.qos, "is not in excluded_qos"), !excluded_qos_.contains(job.qos));
}

void Scope::trace_length(const MeasuredJob& job) const {
    if (min_run_s_ > 0)
        job.checks().at_least("minutes run", static_cast<double>(job.counted_s()) / 60, "min_run_time",
                              min_run_s_ / 60);
}

bool Scope::covers_node(std::string_view key) const {
    const auto is_it = [&](const std::string& node) { return node_key(node) == key; };
    return nodes_.empty() || nodes_.contains(key) || std::any_of(nodes_.begin(), nodes_.end(), is_it);
}

bool Scope::covers_nodes(const MeasuredJob& job) const {
    return nodes_.empty() ||
           job.checks().that("all its nodes are in nodelist",
                             job.ran_only_on([&](std::string_view node) { return nodes_.contains(node); }));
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
