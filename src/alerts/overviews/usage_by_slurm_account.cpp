// Hours by account, and by user.
#include "alerts/overviews/usage_report.hpp"

namespace sluice {
namespace {

using enum Column::Kind;

class UsageByAccount final : public UsageReport {
public:
    explicit UsageByAccount(const AlertSetup& setup)
        : UsageReport{setup, {col::cluster, col::partition, col::account, col::user}} {}

    void judge(const GroupList& groups, Finding& finding) const override {
        Finding second = finding;
        finding.table = share_table(roll_up(groups, 3),
                                    {"cluster", "partition", "account", "users", "cpu-hours", "gpu-hours"}, false);
        second.table.columns = {
            {"cluster", "cluster"}, {"partition", "partition"},          {"account", "account"},
            {"user", "user"},       {"cpu_hours", "cpu-hours", integer}, {"gpu_hours", "gpu-hours", integer}};
        for (const Usage& row : roll_up(groups, 4)) {
            second.table.rows.push_back({name_cell(row.key[0]),
                                         name_cell(row.key[1]),
                                         name_cell(row.key[2]),
                                         {row.key[3]},
                                         hours_cell(row.seconds[0]),
                                         hours_cell(row.seconds[1])});
        }
        finding.further.push_back(second);
    }
};

}  // namespace

AlertKind usage_by_slurm_account() {
    return {.flag = "usage-by-slurm-account",
            .help = "Hours by account and user",
            .title = "Usage by Slurm Account",
            .columns = {{Field::account}},
            .make = make_alert<UsageByAccount>};
}

}  // namespace sluice
