// Jobs so light that a smaller GPU, or a slice of one, would do.
#include "alerts/job_list_alert.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class GpuModelTooPowerful final : public JobListAlert {
public:
    explicit GpuModelTooPowerful(const AlertSetup& setup) : JobListAlert{setup} {
        const Expr busy_pct = col::listed_ppm / (percent_ppm * col::listed_gpus);
        const Expr fullest_gb = col::fullest_gpu_tenths / 10;
        const Expr cpu_gb = col::used_gib / col::gpus;
        admit();
        where(has_gpus());
        where(had_enough_memory());
        where(at_most("GPUs", col::gpus, limit("num_gpus")));
        where(at_most("cores for each GPU", col::cores / col::gpus, limit("num_cores_per_gpu")));
        needs(when(col::listed_gpus, col::memory_reason, unless(0, col::gpu_reason)));
        // A job at 0% is another alert's.
        where(above("GPU utilization", busy_pct, 0));
        where(at_most("GPU utilization", busy_pct, limit("gpu_util_threshold")));
        where(at_most("GB on the fullest GPU", fullest_gb, limit("gpu_mem_usage_max")));
        where(at_most("GB of CPU memory for each GPU", cpu_gb, limit("cpu_mem_usage_per_gpu")));
        flag(col::gpus * counted_s(), {busy_pct, fullest_gb, cpu_gb}, count_of_key("max_num_jobid_admin"));
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.table.columns = {{"user", "User"},
                                 {"gpu_hours", "GPU-Hours"},
                                 {"jobs", "Jobs", integer},
                                 {"job_ids", "JobID"},
                                 {"emails", "Emails"}};
        for (const Group& user : worst_first(groups)) {
            const std::string ids = id_list(jobs_of(user), count_of_key("max_num_jobid_admin"));
            finding.table.rows.push_back({{user.key()},
                                          brief_cell(waste_hours(user)),
                                          {job_count(user)},
                                          {ids, ids + (ids.ends_with('+') ? " " : "  ")},
                                          {}});
            if (needs_letters()) finding.letters.push_back(letter(jobs_of(user)));
        }
    }

private:
    Remark remark() const override {
        return {.topic = Remark::Topic::gpus,
                .vagueness = 2,
                .change = "use a smaller GPU",
                .advice =
                    "A smaller GPU, or a slice of one, would probably do, and often starts sooner. The command sinfo "
                    "-o \"%P %G\" lists the kinds.",
                .fact =
                    [](const JobRefs& jobs) {
                        return fmt::format("the GPUs were busy {} of the time, and none held more than {} GB",
                                           mean_pct_text(jobs, 0, [](const KeptJob& job) { return real_of(job.gpus); }),
                                           std::ceil(most_over(jobs, figure(1))));
                    },
                .hours = [](const KeptJob& job) { return scored_hours(job) * (1 - job.figures[0] / 100); }};
    }

    bool is_enough(double hours, Checks checks) const override {
        return checks.above("GPU-hours of such jobs", hours, "gpu_hours_threshold",
                            section().number("gpu_hours_threshold"));
    }

    Letter letter(const std::vector<KeptJob>& jobs) const {
        const auto busy = [](const KeptJob& job) {
            return job.figures[0] > 0.5 ? whole_cell(job.figures[0], "%") : brief_cell(job.figures[0], "%");
        };
        const Table table = table_of(
            jobs, {of::id(),
                   of::partition(),
                   of::cores(),
                   of::gpus(),
                   {{"", "GPU-Util"}, busy},
                   {{"", "GPU-Mem-Used-Max"}, [](const KeptJob& job) { return whole_cell(job.figures[1], " GB"); }},
                   {{"", "CPU-Mem-Used/GPU "}, [](const KeptJob& job) { return whole_cell(job.figures[2], " GB"); }},
                   of::hours()});
        Letter letter = letter_about(jobs, table.without({"partition"}), 3);
        copy_keys(letter, {{"TARGET", "gpu_util_target"},
                           {"GPU-UTIL", "gpu_util_threshold"},
                           {"NUM-GPUS", "num_gpus"},
                           {"CORES-PER-GPU", "num_cores_per_gpu"},
                           {"GPU-MEM", "gpu_mem_usage_max"},
                           {"CPU-MEM", "cpu_mem_usage_per_gpu"}});
        letter.log_rows = log_rows_of(
            table, {"JobID", "Partition", "GPU-Util", "GPU-Mem-Used-Max", "CPU-Mem-Used/GPU ", "Hours"}, {"%", " GB"});
        return letter;
    }
};

}  // namespace

AlertKind gpu_model_too_powerful() {
    using Type = Option::Type;
    return {
        .flag = "gpu-model-too-powerful",
        .help = "Jobs that a smaller GPU would serve",
        .title = "GPU Model Too Powerful",
        .subject = "Jobs with GPU Model Too Powerful",
        .log_folder = "gpu_model_too_powerful",
        .chart_title = "GPU MODEL TOO POWERFUL",
        .needs = "a Jobstats summary in AdminComment, or --telemetry with total memory and MaxRSS in a dump with steps",
        .options = {required_number("gpu_util_threshold", "15"),
                    {"gpu_hours_threshold", Type::number, "0"},
                    {"gpu_util_target", Type::number, "50"},
                    {"max_num_jobid_admin", Type::count, "3", "max_num_jobid"},
                    {"num_gpus", Type::number},
                    {"num_cores_per_gpu", Type::number, "", "num_cores_threshold"},
                    {"gpu_mem_usage_max", Type::number, "", "gpu_mem_threshold"},
                    {"cpu_mem_usage_per_gpu", Type::number, "", "cpu_mem_threshold"}},
        .is_about_gpu_jobs = true,
        .wasted = Wasted::gpu,
        .waste_unit = "GPU-hours",
        .tags = {job_tags,
                 {"TARGET,GPU-UTIL"},
                 {"NUM-GPUS", "num_gpus"},
                 {"CORES-PER-GPU", "num_cores_per_gpu"},
                 {"GPU-MEM", "gpu_mem_usage_max"},
                 {"CPU-MEM", "cpu_mem_usage_per_gpu"}},
        .make = make_alert<GpuModelTooPowerful>};
}

}  // namespace sluice
