// Jobs so light that a smaller GPU, or a slice of one, would do.
#include "alerts/job_list_alert.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class GpuModelTooPowerful final : public JobListAlert {
public:
    explicit GpuModelTooPowerful(const AlertSetup& setup) : JobListAlert{setup, "max_num_jobid_admin"} {}

    void add(const MeasuredJob& job, Fold& fold) const override {
        if (!scope().admits(job) || !has_gpus(job) || !had_enough_memory(job)) return;
        const double gpus = real_of(job.gpus());
        const Checks checks = job.checks();
        if (!checks.at_most("GPUs", gpus, "num_gpus", most_gpus_) ||
            !checks.at_most("cores for each GPU", real_of(job.record().cores) / gpus, "num_cores_per_gpu", most_cores_))
            return;
        const auto list = job.gpu_list();
        const MemoryShare* memory = job.memory_share();
        if (list.empty() || !memory)
            return leave_out(job, list.empty() ? job.gpu_evidence().reason : job.memory_share_evidence().reason, fold);

        std::int64_t sum_ppm = 0;
        double fullest_gb = 0;
        for (const GpuReading& gpu : list) {
            sum_ppm += *gpu.utilization_ppm;
            fullest_gb = std::max(fullest_gb, round_to(ratio(*gpu.used_bytes, gibibyte), 1));
        }
        const double busy_pct = ratio(sum_ppm, percent_ppm * std::ssize(list));
        const double cpu_gb = real_of(memory->used_gib) / gpus;
        // A job at 0% is another alert's.
        if (checks.above("GPU utilization", busy_pct, "", 0) &&
            checks.at_most("GPU utilization", busy_pct, "gpu_util_threshold", most_busy_pct_) &&
            checks.at_most("GB on the fullest GPU", fullest_gb, "gpu_mem_usage_max", most_gpu_gb_) &&
            checks.at_most("GB of CPU memory for each GPU", cpu_gb, "cpu_mem_usage_per_gpu", most_cpu_gb_)) {
            flag(job, fold, gpus * real_of(job.counted_s()), {busy_pct, fullest_gb, cpu_gb});
        }
    }

    void judge(const Groups& groups, Finding& finding) const override {
        finding.table.columns = {{"user", "User"},
                                 {"gpu_hours", "GPU-Hours"},
                                 {"jobs", "Jobs", integer},
                                 {"job_ids", "JobID"},
                                 {"emails", "Emails"}};
        for (const GroupEntry* user : worst_first(groups)) {
            const std::string ids = id_list(jobs_of(user), count_of_key("max_num_jobid_admin"));
            finding.table.rows.push_back({{user->first},
                                          brief_cell(waste_hours(user->second)),
                                          {job_count(user)},
                                          {ids, ids + (ids.ends_with('+') ? " " : "  ")},
                                          {}});
            if (needs_letters()) finding.letters.push_back(letter(jobs_of(user)));
        }
    }

private:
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

    double most_busy_pct_ = number("gpu_util_threshold");
    std::optional<double> most_gpus_ = section().number("num_gpus");
    std::optional<double> most_cores_ = section().number("num_cores_per_gpu");
    std::optional<double> most_gpu_gb_ = section().number("gpu_mem_usage_max");
    std::optional<double> most_cpu_gb_ = section().number("cpu_mem_usage_per_gpu");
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
        .waste_unit = "GPU-hours",
        .make = make_alert<GpuModelTooPowerful>};
}

}  // namespace sluice
