// CPU jobs that take a few cores on each of many nodes.
#include <cmath>
#include <map>

#include "alerts/job_list_alert.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class MultinodeCpuFragmentation final : public JobListAlert {
public:
    explicit MultinodeCpuFragmentation(const AlertSetup& setup) : JobListAlert{setup} {
        for (const std::string_view key : {"cores_per_node", "cores_fraction", "mem_per_node", "safety_fraction"}) {
            if (!is_simple_ && !section().has(key))
                fail_usage("{} needs the key {}, or else cores_per_node_thres", section().place(), key);
        }
        const Expr may_have_gpus = when(is_known(col::gpus), col::gpus > 0, col::has_nameless_tres);
        const Expr node_cores = to_tenths(col::cores / col::nodes);
        const Expr used_gb = rounded(col::used_gib / col::nodes);
        admit();
        where(bounding(Reach::kind,
                       at_least("nodes", col::nodes, {"min_nodes_thres", std::max(2.0, number("min_nodes_thres"))})));
        where(bounding(Reach::kind,
                       that("its cores are known, and it had no GPUs", "it had GPUs, or its cores are unknown",
                            is_known(col::cores) && !may_have_gpus)));
        where(had_enough_memory());
        where(below("cores on each node", node_cores,
                    is_simple_ ? limit("cores_per_node_thres")
                               : Limit{"cores_fraction x cores_per_node", number("cores_fraction") * node_cores_}));
        where(
            that("none of its nodes was idle", "some of its nodes were idle, or may have been", col::idle_nodes == 0));
        // Without a step that spans them, accounting has seen the first node only.
        const Expr saw_all_nodes =
            when(is(col::memory_share_source, Source::accounting), col::steps_numbered > 0, is_known(col::idle_nodes));
        needs(unless(!col::memory_reason && saw_all_nodes, col::memory_reason));
        if (is_simple_) {
            flag(0, {node_cores, used_gb});
            return;
        }
        const double node_gb = (1 - number("safety_fraction")) * number("mem_per_node");
        const Expr least_nodes =
            greater(rounded_up(col::cores / node_cores_), rounded_up(col::nodes * used_gb / node_gb));
        where(below("GB used on each node", used_gb, {"mem_per_node less safety_fraction", node_gb}));
        where(above("nodes more than needed", col::nodes - least_nodes, 0));
        flag(0, {node_cores, used_gb, least_nodes});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.table =
            table_of(jobs_by_user(groups), {of::id(), of::user(), of::nodes(), of::cores(), memory("Mem-per-Node-Used"),
                                            cores_per_node(), of::hours(), needed("Min-Nodes"), of::emails()});
        for (const Group& user : addressees(groups)) finding.letters.push_back(letter(jobs_of(user)));
    }

private:
    Remark remark() const override {
        return {.topic = Remark::Topic::nodes,
                .vagueness = 1,
                .change = "use fewer nodes",
                .advice =
                    "That slows a job down, and blocks others that need whole nodes. Fill each node before you ask for "
                    "another, and keep the totals of tasks and memory.",
                .fact =
                    [](const JobRefs& jobs) {
                        return fmt::format("the cores were spread thinly, at most {} to a node",
                                           short_decimal(most_over(jobs, figure(0))));
                    },
                .least_nodes = is_simple_ ? JobAmount{} : figure(2)};
    }

    static JobColumn cores_per_node() {
        return {{"cores_per_node", "Cores-per-Node"}, [](const KeptJob& job) { return tenths_cell(job.figures[0]); }};
    }

    static JobColumn memory(const std::string& header) {
        return {{"memory_used_per_node_gib", header},
                [](const KeptJob& job) { return whole_cell(job.figures[1], " GB"); }};
    }

    JobColumn needed(const std::string& header) const {
        if (is_simple_) return of::fixed("nodes_needed", header, {{}, "N/A"});
        return {{"nodes_needed", header, integer}, [](const KeptJob& job) { return whole_cell(job.figures[2]); }};
    }

    Letter letter(const std::vector<KeptJob>& jobs) const {
        const Table table =
            table_of(jobs, {of::id(), of::cluster(), of::partition(), of::nodes(), memory("Mem-per-Node"),
                            cores_per_node(), of::hours(), needed("Nodes-Needed")});
        Letter letter = letter_about(
            jobs, is_simple_ ? table.without({"partition", "nodes_needed"}) : table.without({"partition"}));
        letter.log_rows = log_rows_of(
            table, {"JobID", "Partition", "Nodes", "Cores-per-Node", "Mem-per-Node", "Hours", "Nodes-Needed"});
        if (is_simple_) return letter;
        const KeptJob& first = jobs[worst_places(jobs).front()];
        double needed_nodes = 0;
        for (const KeptJob& job : jobs) {
            if (job.order.number == first.order.number) needed_nodes = std::max(needed_nodes, job.figures[2]);
        }
        letter.tags["SBATCH-NODES"] = indented(
            {fmt::format("# For job {}", first.order.number), fmt::format("#SBATCH --nodes={}", needed_nodes)}, 4);

        std::map<double, int> votes;
        for (const KeptJob& job : jobs) ++votes[job.figures[2]];
        const double usual =
            std::max_element(votes.begin(), votes.end(), [](auto& a, auto& b) { return a.second < b.second; })->first;
        copy_keys(letter, {{"CPN", "cores_per_node"}, {"MPN", "mem_per_node"}});
        letter.tags["NUM-CORES"] = fmt::to_string(usual * node_cores_);
        letter.tags["SBATCH"] =
            fmt::format("    #SBATCH --nodes={}\n    #SBATCH --ntasks-per-node={}", usual, letter.tags["CPN"]);
        return letter;
    }

    bool is_simple_ = section().has("cores_per_node_thres");
    double node_cores_ = section().number("cores_per_node").value_or(0);
};

}  // namespace

AlertKind multinode_cpu_fragmentation() {
    using Type = Option::Type;
    return {.flag = "multinode-cpu-fragmentation",
            .help = "CPU jobs spread over more nodes than they need",
            .title = "Multinode CPU Jobs with Fragmentation",
            .log_folder = "multinode_cpu_fragmentation",
            .chart_title = "MULTINODE CPU FRAGMENTATION",
            .needs = needs_memory_use,
            .columns = {{Field::nnodes, Field::alloc_tres}},
            .options = {{.key = "cores_per_node_thres", .type = Type::number, .unconfigured = "8"},
                        {"cores_per_node", Type::number},
                        {"cores_fraction", Type::number},
                        {"mem_per_node", Type::number},
                        {"safety_fraction", Type::number, "", "safety_frac"},
                        {"min_nodes_thres", Type::count, "2", "min_nodes"}},
            .tags = {job_tags, {"CPN,MPN,NUM-CORES,SBATCH,SBATCH-NODES", "", "cores_per_node_thres"}},
            .make = make_alert<MultinodeCpuFragmentation>};
}

}  // namespace sluice
