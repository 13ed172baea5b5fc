// Jobs on several nodes that exchanged almost nothing, which as a rule are serial programs.
#include "alerts/job_list_alert.hpp"

namespace sluice {
namespace {

namespace of = job_column;

class SilentMultinode final : public JobListAlert {
public:
    explicit SilentMultinode(const AlertSetup& setup) : JobListAlert{setup} {
        const Expr kib_per_s = (col::sent_bytes + col::received_bytes) / 1024 / col::nodes / col::elapsed_s;
        admit();
        where(bounding(Reach::kind, above("nodes", col::nodes, 1)));
        // A kernel's counters lack RDMA, so by them a busy MPI job would look silent.
        needs(unless(is_known(col::sent_bytes) && col::traffic_is_by_cards, 0));
        where(at_most("KiB/s for each node", kib_per_s, limit("max_kib_per_second")));
        flag(col::cores * (1 - 1 / col::nodes) * counted_s(), {kib_per_s, when(cpu().reason, -1, cpu().pct)});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.table = table(jobs_by_user(groups));
        for (const Group& user : addressees(groups)) {
            const Table own = table(jobs_of(user));
            finding.letters.push_back(letter_about(jobs_of(user), own.without({"user", "partition", "emails"})));
            finding.letters.back().log_rows =
                log_rows_of(own, {"JobID", "Partition", "Nodes", "KiB/s-per-Node", "Hours"});
        }
    }

private:
    Remark remark() const override {
        return {.topic = Remark::Topic::nodes,
                .change = "try one node",
                .advice =
                    "Most programs cannot use a second node unless they are written for MPI and started with srun. "
                    "Compare the run time on one node.",
                .fact = [](const JobRefs&) { return std::string{"the nodes sent almost nothing to each other"}; }};
    }

    bool is_enough(double hours, Checks checks) const override {
        return checks.at_least("CPU-hours beyond one node", hours, "cpu_hours_threshold",
                               number("cpu_hours_threshold"));
    }

    static Table table(const std::vector<KeptJob>& jobs) {
        return table_of(
            jobs, {of::id(),
                   of::user(),
                   of::partition(),
                   of::nodes(),
                   of::cores(),
                   of::hours(),
                   {{"kib_per_second_per_node", "KiB/s-per-Node"},
                    [](const KeptJob& job) { return tenths_cell(job.figures[0]); }},
                   {{"cpu_efficiency_pct", "CPU-Eff"},
                    [](const KeptJob& job) { return job.figures[1] < 0 ? Cell{} : brief_cell(job.figures[1], "%"); }},
                   of::emails()});
    }
};

}  // namespace

AlertKind silent_multinode() {
    return {.flag = "silent-multinode",
            .help = "Jobs on several nodes that exchanged almost no traffic",
            .title = "Multinode Jobs Without Network Traffic",
            .log_folder = "silent_multinode",
            .chart_title = "SILENT MULTINODE JOBS",
            .needs = "the cards' counters in a collector's spool, for a job that had its nodes to itself",
            .columns = {{Field::nnodes, Field::alloc_tres}},
            .options = {{"max_kib_per_second", Option::Type::number, "10"},
                        {"cpu_hours_threshold", Option::Type::number, "0"}},
            .is_from_jds = false,
            .waste_unit = "CPU-hours",
            .tags = {job_tags},
            .make = make_alert<SilentMultinode>};
}

}  // namespace sluice
