// The users with the most jobs, and how those ended.
#include "alerts/kind.hpp"

namespace sluice {
namespace {

using enum Column::Kind;

struct Outcome {
    std::string_view state, key, header;
};

constexpr std::array<Outcome, 6> outcomes{{{"COMPLETED", "completed", "COM"},
                                           {"CANCELLED", "cancelled", "CLD"},
                                           {"FAILED", "failed", "F"},
                                           {"RUNNING", "running", "RUN"},
                                           {"OUT_OF_MEMORY", "out_of_memory", "OOM"},
                                           {"TIMEOUT", "timed_out", "TO"}}};

class JobsOverview final : public Alert {
public:
    explicit JobsOverview(const AlertSetup& setup) : Alert{setup, {col::user, col::cluster}} {
        for (const Outcome& outcome : outcomes) by_outcome_.push_back(sum(is_named(col::state, outcome.state)));
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        auto& columns = finding.table.columns;
        columns = {{"user", "User"},
                   {"cluster", "Cluster"},
                   {"jobs", "Jobs", integer},
                   {"cpu_jobs", "CPU", integer},
                   {"gpu_jobs", "GPU", integer}};
        for (const Outcome& outcome : outcomes)
            columns.push_back({std::string{outcome.key}, std::string{outcome.header}, integer});
        columns.insert(
            columns.end(),
            {{"cpu_hours", "CPU-Hrs", integer}, {"gpu_hours", "GPU-Hrs", integer}, {"partitions", "Partitions"}});
        for (const Group& user : ranked(groups, jobs_, overview_rows)) {
            std::vector<Cell> row{name_cell(user.key(0)),
                                  name_cell(user.key(1)),
                                  {user.count(jobs_)},
                                  {user.count(jobs_) - user.count(gpu_jobs_)},
                                  {user.count(gpu_jobs_)}};
            for (const Sum count : by_outcome_) row.push_back({user.count(count)});
            row.insert(row.end(),
                       {hours_cell(user[cpu_s_]), hours_cell(user[gpu_s_]), name_cell(join(user[partitions_], ","))});
            finding.table.rows.push_back(row);
        }
    }

private:
    Sum jobs_ = sum(1);
    Sum gpu_jobs_ = sum(col::gpus > 0);
    Sum cpu_s_ = sum(col::cores * counted_s());
    Sum gpu_s_ = sum(col::gpus * counted_s());
    NameSet partitions_ = names(col::partition);
    std::vector<Sum> by_outcome_;
};

}  // namespace

AlertKind jobs_overview() {
    return {.flag = "jobs-overview",
            .help = "The users with the most jobs",
            .title = "Users with the Most Jobs",
            .make = make_alert<JobsOverview>};
}

}  // namespace sluice
