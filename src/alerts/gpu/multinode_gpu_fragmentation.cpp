// GPU jobs spread over more nodes than their GPUs need.
#include "alerts/job_list_alert.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class MultinodeGpuFragmentation final : public JobListAlert {
public:
    explicit MultinodeGpuFragmentation(const AlertSetup& setup) : JobListAlert{setup} {
        admit();
        where(bounding(Reach::kind, above("nodes", col::nodes, 1)));
        where(has_gpus());
        // Only if at least one node fewer would hold them.
        where(at_most("GPUs for each of one node fewer", col::gpus / (col::nodes - 1), limit("gpus_per_node")));
        needs(gpu().reason);
        flag(0, gpu_figures(gpu()));
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        const std::vector<KeptJob> jobs = jobs_in_order(groups);
        finding.table = table(jobs).without({"partition"});
        if (std::any_of(jobs.begin(), jobs.end(), has_gpu_bound)) finding.notes.emplace_back(upper_bound_note);
        for (const Group& user : addressees(groups)) {
            const Table own = table(jobs_of(user));
            Letter& letter =
                finding.letters.emplace_back(letter_about(jobs_of(user), own.without({"partition", "emails"})));
            copy_keys(letter, {{"GPUS-PER-NODE", "gpus_per_node"}});
            const KeptJob& first = jobs_of(user)[worst_places(jobs_of(user)).front()];
            letter.tags["SBATCH-NODES"] =
                indented({fmt::format("# For job {}", first.id),
                          fmt::format("#SBATCH --nodes={}", std::ceil(real_of(first.gpus) / gpus_per_node_)),
                          fmt::format("#SBATCH --gpus={}", first.gpus)},
                         4);
            letter.log_rows = log_rows_of(own, {"JobID", "Partition", "Nodes", "GPUs-per-Node", "Hours"});
        }
    }

private:
    Remark remark() const override {
        return {
            .topic = Remark::Topic::nodes,
            .vagueness = 1,
            .change = "use fewer nodes",
            .advice = fmt::format(
                "A node has {} GPUs. Fill each before you ask for another, and keep the totals of tasks and memory.",
                gpus_per_node_),
            .fact = [](const JobRefs&) { return std::string{"the GPUs were spread over more nodes than they need"}; },
            .least_nodes = [each = gpus_per_node_](const KeptJob& job) { return std::ceil(real_of(job.gpus) / each); }};
    }

    static Table table(const std::vector<KeptJob>& jobs) {
        return table_of(jobs, {of::id(),
                               of::user(),
                               of::partition(),
                               of::gpus(),
                               of::nodes(),
                               {{"gpus_per_node", "GPUs-per-Node"},
                                [](const KeptJob& job) { return tenths_cell(ratio(job.gpus, job.nodes)); }},
                               of::hours(),
                               of::gpu_efficiency(),
                               of::gpu_bound(),
                               of::emails()});
    }

    double gpus_per_node_ = number("gpus_per_node");
};

}  // namespace

AlertKind multinode_gpu_fragmentation() {
    return {.flag = "multinode-gpu-fragmentation",
            .help = "GPU jobs spread over more nodes than they need",
            .title = "Multinode GPU Jobs with Fragmentation",
            .log_folder = "multinode_gpu_fragmentation",
            .chart_title = "MULTINODE GPU FRAGMENTATION",
            .needs = needs_gpu_use,
            .columns = {{Field::nnodes, Field::alloc_tres}},
            .options = {required_number("gpus_per_node", "4")},
            .is_about_gpu_jobs = true,
            .wasted = Wasted::gpu,
            .tags = {job_tags, {"GPUS-PER-NODE,SBATCH-NODES"}},
            .make = make_alert<MultinodeGpuFragmentation>};
}

}  // namespace sluice
