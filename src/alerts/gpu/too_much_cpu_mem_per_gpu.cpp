// GPU jobs that take so much of a node's memory that its other GPUs cannot be used.
#include "alerts/common_request.hpp"
#include "alerts/job_list_alert.hpp"
#include "alerts/per_gpu_limit.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class TooMuchCpuMemPerGpu final : public JobListAlert {
public:
    explicit TooMuchCpuMemPerGpu(const AlertSetup& setup) : JobListAlert{setup} {
        const Expr used_share = col::used_gib / col::allocated_gib;
        admit();
        where(has_gpus());
        where(had_enough_memory());
        needs(col::memory_reason);
        where(above("GB for each GPU", col::allocated_gib / col::gpus, limit("cpu_mem_per_gpu_limit")));
        where(below("share of memory used", used_share, limit("mem_eff_thres")));
        flag(col::gpus * counted_s(), {100 * used_share, col::allocated_gib});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.table = table(jobs_by_user(groups));
        for (const Group& user : addressees(groups)) finding.letters.push_back(letter(jobs_of(user)));
    }

private:
    Remark remark() const override {
        return {.topic = Remark::Topic::memory,
                .change = "ask for less memory",
                .advice = fmt::format(
                    "More than {} GB for each GPU can leave a node's other GPUs without the memory to run anything.",
                    section().text("cpu_mem_per_gpu_target")),
                .fact =
                    [](const JobRefs& jobs) {
                        return fmt::format(
                            "each GPU came with up to {} GB of CPU memory, of which {} was used",
                            round_even(
                                most_over(jobs, [](const KeptJob& job) { return job.figures[1] / real_of(job.gpus); })),
                            mean_pct_text(jobs, 0, figure(1)));
                    },
                .hours = [](const KeptJob& job) { return job.figures[1] * job.hours() * (1 - job.figures[0] / 100); },
                .most_per_gpu = number("cpu_mem_per_gpu_limit")};
    }

    bool is_enough(double hours, Checks checks) const override {
        return checks.above("GPU-hours of such jobs", hours, "gpu_hours_threshold",
                            section().number("gpu_hours_threshold"));
    }

    Table table(const std::vector<KeptJob>& jobs) const {
        const Cell target{number("cpu_mem_per_gpu_target"), section().text("cpu_mem_per_gpu_target") + " GB"};
        return table_of(
            jobs,
            {of::id(),
             of::user(),
             of::hours(),
             {{"memory_efficiency_pct", "Mem-Eff"}, [](const KeptJob& job) { return whole_cell(job.figures[0], "%"); }},
             {{"memory_gib", "CPU-Mem"}, [](const KeptJob& job) { return whole_cell(job.figures[1], " GB"); }},
             of::partition(),
             of::gpus(),
             {{"memory_per_gpu_gib", "CPU-Mem-per-GPU"},
              [](const KeptJob& job) { return tenths_cell(job.figures[1] / real_of(job.gpus), " GB"); }},
             of::fixed("memory_per_gpu_target_gib", "CPU-Mem-per-GPU-Limit", target),
             of::emails()});
    }

    static double used_gb_per_gpu(const KeptJob& job, const SuggestedRequest& fit) {
        const double own_gb = real_of(round_even(job.figures[0])) / 100 * job.figures[1] / real_of(job.gpus);
        if (!job.is_task() && !fit.adds_steps) return own_gb;
        return std::max(own_gb, ratio(fit.memory_used_bytes.value_or(0), gibibyte * job.gpus));
    }

    static std::int64_t advised_gb(double used_gb) { return std::max<std::int64_t>(8, round_even(1.2 * used_gb)); }

    // A job that uses more than the target cannot be told to ask for less.
    std::string memory_tag(const std::vector<KeptJob>& jobs) const {
        const double target_gb = number("cpu_mem_per_gpu_target");
        double most_gb = 0;
        for (const KeptJob& job : jobs) {
            const SuggestedRequest fit = fit_of(job);
            most_gb = std::max(most_gb, used_gb_per_gpu(job, fit));
            if (most_gb < target_gb && fit.memory_used_bytes) continue;
            return indented(
                {fmt::format("Job {} may need more than that. Please reply, and we will find it a place.", job.id)}, 4);
        }
        return indented(
            {"# Enough for " + each_of(jobs),
             fmt::format("#SBATCH --mem-per-gpu={}G", std::min(advised_gb(most_gb), round_even(target_gb)))},
            4);
    }

    void advise(const std::vector<KeptJob>& jobs, Letter& letter) const {
        const KeptJob& first = jobs[worst_places(jobs).front()];
        letter.tags["MEM-PER-GPU"] = fmt::to_string(advised_gb(used_gb_per_gpu(first, fit_of(first))));
        letter.tags["SBATCH-MEM"] = memory_tag(jobs);
        SuggestedRequest fit = fit_of(jobs);
        for (const KeptJob& job : jobs) {
            const double most_gb = number("cpu_mem_per_gpu_target") * real_of(job.gpus);
            if (real_of(fit.node_memory_gib) * real_of(fit.nodes.value_or(job.nodes)) > most_gb)
                fit.node_memory_gib.reset();
            keep_within({.memory_gib = number("cpu_mem_per_gpu_limit")}, job, fit);
        }
        letter.tags["SBATCH-FIT"] = fit_tag(jobs, fit);
    }

    Letter letter(const std::vector<KeptJob>& jobs) const {
        const Table all_columns = table(jobs);
        Letter letter = letter_about(jobs, all_columns.without({"user", "partition", "emails"}));
        letter.tags["NAME"] = section().text("cluster_name");
        copy_keys(letter, {{"TARGET", "cpu_mem_per_gpu_target"},
                           {"CORES", "cores_per_node"},
                           {"GPUS", "gpus_per_node"},
                           {"MEMORY", "cpu_mem_per_node"}});
        advise(jobs, letter);
        letter.log_rows = log_rows_of(all_columns, {"JobID", "Partition", "GPUs", "CPU-Mem-per-GPU", "Hours"}, {" GB"});
        return letter;
    }
};

}  // namespace

AlertKind too_much_cpu_mem_per_gpu() {
    using Type = Option::Type;
    return {.flag = "too-much-cpu-mem-per-gpu",
            .help = "GPU jobs with too much CPU memory for each GPU",
            .title = "Too Much CPU Memory Per GPU",
            .subject = "Consider Allocating Less CPU Memory per GPU",
            .log_folder = "too_much_cpu_mem_per_gpu",
            .chart_title = "TOO MUCH CPU MEMORY PER GPU",
            .needs = needs_memory_use,
            .options = {required_number("cpu_mem_per_gpu_limit", "256"),
                        required_number("cpu_mem_per_gpu_target", "128"),
                        {"mem_eff_thres", Type::number, "1.0"},
                        {"gpu_hours_threshold", Type::number, "0"},
                        {"cluster_name", Type::text},
                        {"cores_per_node", Type::number},
                        {"gpus_per_node", Type::number},
                        {"cpu_mem_per_node", Type::number}},
            .keys_to_mail = {"cores_per_node", "gpus_per_node", "cpu_mem_per_node"},
            .is_about_gpu_jobs = true,
            .wasted = Wasted::memory,
            .waste_unit = "GPU-hours",
            .tags = {job_tags, {"NAME,TARGET,CORES,GPUS,MEMORY,MEM-PER-GPU,SBATCH-MEM"}},
            .make = make_alert<TooMuchCpuMemPerGpu>};
}

}  // namespace sluice
