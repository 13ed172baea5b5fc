// Users and hours by cluster, and by partition.
#include "alerts/overviews/usage_report.hpp"

namespace sluice {
namespace {

class UsageOverview final : public UsageReport {
public:
    explicit UsageOverview(const AlertSetup& setup) : UsageReport{setup, {col::cluster, col::partition, col::user}} {}

    void judge(const GroupList& groups, Finding& finding) const override {
        Finding second = finding;
        finding.table = share_table(roll_up(groups, 1), {"Cluster", "Users", "CPU-Hours", "GPU-Hours"}, true);
        const std::vector<Usage> rows = roll_up(groups, 2);
        second.title += " and Partition";
        second.table = share_table(rows, {"Cluster", "Partition", "Users", "CPU-Hours", "GPU-Hours"}, true);
        for (std::size_t i = 1; i < rows.size(); ++i) {
            if (!same_parent(rows[i - 1], rows[i])) second.table.breaks.push_back(i);
        }
        finding.further.push_back(second);
    }
};

}  // namespace

AlertKind usage_overview() {
    return {.flag = "usage-overview",
            .help = "Hours by cluster and partition",
            .title = "Usage Overview by Cluster",
            .make = make_alert<UsageOverview>};
}

}  // namespace sluice
