// GPU jobs that take so much of a node's memory that its other GPUs cannot be used.
#include "alerts/job_list_alert.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class TooMuchCpuMemPerGpu final : public JobListAlert {
public:
    using JobListAlert::JobListAlert;

    void add(const MeasuredJob& job, Fold& fold) const override {
        if (!scope().admits(job) || !has_gpus(job) || !had_enough_memory(job)) return;
        const MemoryShare* memory = job.memory_share();
        if (!memory) return leave_out(job, job.memory_share_evidence().reason, fold);
        const double used_share = ratio(memory->used_gib, memory->allocated_gib);
        if (job.checks().above("GB for each GPU", ratio(memory->allocated_gib, *job.gpus()), "cpu_mem_per_gpu_limit",
                               limit_gb_) &&
            job.checks().below("share of memory used", used_share, "mem_eff_thres", most_used_share_)) {
            flag(job, fold, real_of(*job.gpus() * job.counted_s()), {100 * used_share, real_of(memory->allocated_gib)});
        }
    }

    void judge(const Groups& groups, Finding& finding) const override {
        finding.table = table(jobs_by_user(groups));
        for (const GroupEntry* user : addressees(groups)) finding.letters.push_back(letter(jobs_of(user)));
    }

private:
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

    Letter letter(const std::vector<KeptJob>& jobs) const {
        const Table all_columns = table(jobs);
        Letter letter = letter_about(jobs, all_columns.without({"user", "partition", "emails"}));
        letter.tags["NAME"] = section().text("cluster_name");
        copy_keys(letter, {{"TARGET", "cpu_mem_per_gpu_target"},
                           {"CORES", "cores_per_node"},
                           {"GPUS", "gpus_per_node"},
                           {"MEMORY", "cpu_mem_per_node"}});
        const KeptJob& first = jobs.front();
        const double needed_gb =
            1.2 * (real_of(round_even(first.figures[0])) / 100) * first.figures[1] / real_of(first.gpus);
        letter.tags["MEM-PER-GPU"] = fmt::to_string(std::max<std::int64_t>(8, round_even(needed_gb)));
        letter.log_rows = log_rows_of(all_columns, {"JobID", "Partition", "GPUs", "CPU-Mem-per-GPU", "Hours"}, {" GB"});
        return letter;
    }

    double limit_gb_ = number("cpu_mem_per_gpu_limit");
    double most_used_share_ = number("mem_eff_thres");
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
            .waste_unit = "GPU-hours",
            .make = make_alert<TooMuchCpuMemPerGpu>};
}

}  // namespace sluice
