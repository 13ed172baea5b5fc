// Jobs with nodes on which they used no CPU time.
#include "alerts/job_list_alert.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class ZeroCpuUtilization final : public JobListAlert {
public:
    explicit ZeroCpuUtilization(const AlertSetup& setup) : JobListAlert{setup} {
        admit();
        needs(unless(is_known(col::idle_nodes), col::cpu_reason));
        where(above("idle nodes", col::idle_nodes, 0));
        flag(col::cores / greater(col::nodes, 1) * (col::idle_nodes * counted_s()), {col::idle_nodes});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        std::vector<KeptJob> listed;
        for (const Group& user : finalists(groups)) {
            const std::vector<KeptJob>& jobs = jobs_of(user);
            for (KeptJob& job : by_job_id(jobs)) listed.push_back(std::move(job));
            if (!needs_letters()) continue;
            // One small job is not worth a letter.
            if (jobs.size() == 1 && jobs[0].nodes == 1 && jobs[0].cores < 4) continue;
            const Table own = table(jobs);
            finding.letters.push_back(letter_about(jobs, own.without({"user", "partition", "emails"})));
            finding.letters.back().log_rows =
                log_rows_of(own, {"JobID", "Partition", "Nodes", "Nodes-Unused", "Hours"});
        }
        finding.table = table(listed).without({"cluster"});
    }

private:
    Remark remark() const override {
        return {
            .topic = Remark::Topic::cores,
            .change = "ask only for nodes that the program uses",
            .advice =
                "A script runs on its first node only, so start an MPI program with srun. If no node worked, the "
                "output may show what the job waited for.",
            .fact =
                [](const JobRefs& jobs) {
                    const bool were_all = std::ranges::all_of(
                        jobs, [](const KeptJob* job) { return job->figures[0] >= real_of(job->nodes); });
                    return std::string{were_all ? "no node used any CPU time" : "at least one node used no CPU time"};
                },
            .hours = scored_hours};
    }

    bool is_enough(double hours, Checks checks) const override {
        return checks.at_least("idle CPU-hours", hours, "cpu_hours_threshold", section().number("cpu_hours_threshold"));
    }

    static Table table(const std::vector<KeptJob>& jobs) {
        return table_of(jobs, {of::id(),
                               of::user(),
                               of::cluster(),
                               of::partition(),
                               of::nodes(),
                               {{"idle_nodes", "Nodes-Unused", integer},
                                [](const KeptJob& job) { return whole_cell(job.figures[0]); }},
                               of::fixed("idle_node_cpu_pct", "CPU-Util-Unused", whole_cell(0, "%")),
                               of::cores(),
                               of::hours(),
                               of::emails()});
    }
};

}  // namespace

AlertKind zero_cpu_utilization() {
    return {
        .flag = "zero-cpu-utilization",
        .help = "Jobs with nodes that used no CPU time",
        .title = "Jobs with Zero CPU Utilization",
        .log_folder = "zero_cpu_utilization",
        .chart_title = "ZERO CPU UTILIZATION OF A RUNNING JOB",
        .needs =
            "a Jobstats summary in AdminComment; TotalCPU in a dump with steps shows only jobs idle on all their nodes",
        .options = {{"cpu_hours_threshold", Option::Type::number}},
        .waste_unit = "CPU-hours",
        .tags = {job_tags},
        .make = make_alert<ZeroCpuUtilization>};
}

}  // namespace sluice
