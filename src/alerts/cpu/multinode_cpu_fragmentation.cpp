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
        if (is_simple_) return;
        for (const std::string_view key : {"cores_per_node", "cores_fraction", "mem_per_node", "safety_fraction"}) {
            if (!section().has(key))
                fail_usage("{} needs the key {}, or else cores_per_node_thres", section().place(), key);
        }
        node_cores_ = number("cores_per_node");
        too_few_cores_ = number("cores_fraction") * node_cores_;
        node_gb_ = (1 - number("safety_fraction")) * number("mem_per_node");
    }

    void add(const MeasuredJob& job, Fold& fold) const override {
        const Job& record = job.record();
        const double nodes = real_of(record.nodes);
        const Checks checks = job.checks();
        // An archive without its table of TRES leaves the GPUs of an allocation unknown.
        const bool may_have_gpus = job.gpus() ? job.gpus() > 0 : !record.alloc_tres.empty();
        if (!scope().admits(job) || !checks.at_least("nodes", nodes, "min_nodes_thres", least_nodes_) ||
            !checks.that("its cores are known, and it had no GPUs", record.cores && !may_have_gpus) ||
            !had_enough_memory(job))
            return;
        const double cores_per_node = round_to(real_of(record.cores) / nodes, 1);
        if (!checks.below("cores on each node", cores_per_node,
                          is_simple_ ? "cores_per_node_thres" : "cores_fraction x cores_per_node", too_few_cores_) ||
            !checks.that("none of its nodes was idle", job.idle_nodes() <= 0))
            return;
        const MemoryShare* memory = job.memory_share();
        // Without a step that spans them, accounting has seen the first node only.
        const bool is_known = memory && (memory->source != Source::accounting ? job.idle_nodes().has_value()
                                                                              : record.accounted.numbered_steps > 0);
        if (!is_known) return leave_out(job, job.memory_share_evidence().reason, fold);

        const double used_gb = real_of(round_even(real_of(memory->used_gib) / nodes));
        if (is_simple_) return flag(job, fold, 0, {cores_per_node, used_gb});
        if (!checks.below("GB used on each node", used_gb, "mem_per_node less safety_fraction", node_gb_)) return;
        const double needed =
            std::max(std::ceil(real_of(record.cores) / node_cores_), std::ceil(nodes * used_gb / node_gb_));
        if (checks.below("nodes needed", needed, "its own nodes", nodes))
            flag(job, fold, 0, {cores_per_node, used_gb, needed});
    }

    void judge(const Groups& groups, Finding& finding) const override {
        finding.table =
            table_of(jobs_by_user(groups), {of::id(), of::user(), of::nodes(), of::cores(), memory("Mem-per-Node-Used"),
                                            cores_per_node(), of::hours(), needed("Min-Nodes"), of::emails()});
        for (const GroupEntry* user : addressees(groups)) finding.letters.push_back(letter(jobs_of(user)));
    }

private:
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
    double least_nodes_ = std::max(2.0, number("min_nodes_thres"));
    double too_few_cores_ = section().number("cores_per_node_thres").value_or(0);
    double node_cores_ = 0;
    double node_gb_ = 0;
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
            .make = make_alert<MultinodeCpuFragmentation>};
}

}  // namespace sluice
