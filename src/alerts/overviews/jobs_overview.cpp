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
    explicit JobsOverview(const AlertSetup& setup) : Alert{setup} {
        for (Sum& count : by_outcome_) count = declare_sum();
    }

    void add(const MeasuredJob& job, Fold& fold) const override {
        const Job& record = job.record();
        const GroupFeed user = fold.of({record.user, record.cluster});
        user.add(jobs_, 1);
        user.add(gpu_jobs_, job.gpus() > 0 ? 1 : 0);
        user.add(cpu_s_, Wide{record.cores.value_or(0)} * job.counted_s());
        user.add(gpu_s_, Wide{job.gpus().value_or(0)} * job.counted_s());
        user.add(partitions_, job);
        for (std::size_t i = 0; i < outcomes.size(); ++i) {
            if (record.state.name == outcomes[i].state) user.add(by_outcome_[i], 1);
        }
    }

    void judge(const Groups& groups, Finding& finding) const override {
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
        for (const GroupEntry* entry : ranked(
                 groups, [](const Group&) { return true; }, jobs_, overview_rows)) {
            const Group& user = entry->second;
            std::vector<Cell> row{name_cell(key_part(entry->first, 0)),
                                  name_cell(key_part(entry->first, 1)),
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
    Sum jobs_ = declare_sum();
    Sum gpu_jobs_ = declare_sum();
    Sum cpu_s_ = declare_sum();
    Sum gpu_s_ = declare_sum();
    Partitions partitions_ = declare_partitions();
    std::array<Sum, outcomes.size()> by_outcome_{};
};

}  // namespace

AlertKind jobs_overview() {
    return {.flag = "jobs-overview",
            .help = "The users with the most jobs",
            .title = "Users with the Most Jobs",
            .make = make_alert<JobsOverview>};
}

}  // namespace sluice
