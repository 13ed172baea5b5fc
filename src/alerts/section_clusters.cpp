#include "alerts/section_clusters.hpp"

#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

constexpr std::string_view each_cluster_key = "each_cluster";

AlertSection on_cluster(AlertSection alert, const std::string& cluster) {
    alert.section.set("cluster", {{cluster}});
    return alert;
}

class PartitionSurvey final : public Alert {
public:
    explicit PartitionSurvey(const AlertSetup& setup) : Alert{setup, {col::cluster, col::partition}} {
        sums_ = {sum(1), sum(col::gpus > 0)};
        const bool counts_measures = section().flag("counts_measures");
        for (const Expr& has_it : {!cpu().reason, !col::memory_reason, col::gpus > 0 && !gpu().reason})
            sums_.push_back(sum(counts_measures ? has_it : 0));
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        for (const Group& group : groups) {
            std::vector<Cell> row{{std::string{group.key(0)}}, {std::string{group.key(1)}}};
            for (const Sum each : sums_) row.push_back({group.count(each)});
            finding.table.rows.push_back(std::move(row));
        }
    }

private:
    std::vector<Sum> sums_;
};

}  // namespace

AlertKind partition_survey_kind() {
    return {.flag = "partition-survey", .help = "", .title = "", .make = make_alert<PartitionSurvey>};
}

AlertSection partition_survey(bool counts_measures) {
    AlertSection alert{"partition-survey", {}};
    alert.section = alert.kind().default_section();
    if (counts_measures) alert.section.set("counts_measures", {{"true"}});
    return alert;
}

std::vector<PartitionJobs> surveyed_partitions(const Finding& finding) {
    std::vector<PartitionJobs> found;
    for (const std::vector<Cell>& row : finding.table.rows) {
        const auto count = [&](std::size_t place) { return std::get<std::int64_t>(row[place].value); };
        found.push_back({std::get<std::string>(row[0].value), std::get<std::string>(row[1].value), count(2), count(3),
                         count(4), count(5), count(6)});
    }
    return found;
}

std::vector<AlertSection> split_by_named_clusters(const AlertSection& alert) {
    const std::vector<std::string> names = alert.section.list("cluster");
    if (names.size() <= 1 && !is_listed(names, "*")) return {alert};
    if (alert.kind().cancels)
        fail_usage("{} must name one cluster in a section that cancels jobs", alert.section.place("cluster"));
    if (is_listed(names, "*")) {
        AlertSection open = alert;
        open.section.remove("cluster");
        open.section.set(each_cluster_key, {{"true"}});
        return {open};
    }
    std::vector<AlertSection> each;
    std::set<std::string> seen;
    for (const std::string& name : names) {
        if (seen.insert(name).second) each.push_back(on_cluster(alert, name));
    }
    return each;
}

bool is_for_each_cluster(const AlertSection& alert) {
    return alert.section.has(each_cluster_key);
}

// A GPU's samples do not tell its cluster, so each cluster's section would find the same GPUs.
bool waits_for_clusters(const AlertSection& alert) {
    return is_for_each_cluster(alert) && !alert.kind().watches_gpus;
}

std::vector<AlertSection> split_by_found_clusters(const std::vector<AlertSection>& alerts,
                                                  const std::vector<PartitionJobs>& found) {
    std::vector<AlertSection> all;
    for (AlertSection alert : alerts) {
        const std::vector<std::string> partitions = alert.section.list("partitions");
        std::set<std::string> clusters;
        for (const PartitionJobs& each : found) {
            const bool is_covered =
                partitions.empty() || is_listed(partitions, "*") || is_listed(partitions, each.partition);
            if (is_covered && waits_for_clusters(alert)) clusters.insert(each.cluster);
        }
        // A section without a cluster would count the other clusters' jobs a second time.
        clusters.erase("");
        alert.section.remove(each_cluster_key);
        if (clusters.empty()) all.push_back(alert);
        for (const std::string& cluster : clusters) all.push_back(on_cluster(alert, cluster));
    }
    return all;
}

}  // namespace sluice
