// GPU jobs that take so many of a node's cores that its other GPUs cannot be used.
#include <algorithm>

#include "alerts/job_list_alert.hpp"
#include "alerts/per_gpu_limit.hpp"
#include "model/diagnosis.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class TooManyCoresPerGpu final : public JobListAlert {
public:
    explicit TooManyCoresPerGpu(const AlertSetup& setup) : JobListAlert{setup} {
        admit();
        where(has_gpus());
        where(above("cores for each GPU", col::cores / col::gpus, limit("cores_per_gpu_limit")));
        needs(cpu().reason);
        where(at_most("CPU efficiency", cpu().pct, limit("cpu_eff_threshold")));
        where(that("its cores did not starve its GPUs", "its cores starved its GPUs",
                   of_record([](const MeasuredJob& job) {
                       return !find_diagnosis(diagnose(job), Diagnosis::Kind::starved_gpus);
                   })));
        flag(col::gpus * counted_s(), {cpu().pct});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.table = table(jobs_in_order(groups));
        for (const Group& user : addressees(groups)) {
            const Table own = table(jobs_of(user));
            Letter& letter =
                finding.letters.emplace_back(letter_about(jobs_of(user), own.without({"user", "partition", "emails"})));
            const std::vector<KeptJob>& jobs = jobs_of(user);
            SuggestedRequest fit = fit_of(jobs);
            for (const KeptJob& job : jobs) keep_within({.cores = number("cores_per_gpu_target")}, job, fit);
            letter.tags["SBATCH-FIT"] = fit_tag(jobs, fit);
            letter.tags["NAME"] = section().text("cluster_name");
            copy_keys(letter,
                      {{"TARGET", "cores_per_gpu_target"}, {"CORES", "cores_per_node"}, {"GPUS", "gpus_per_node"}});
            letter.log_rows = log_rows_of(own, {"JobID", "Partition", "Cores", "GPUs", "Cores-per-GPU", "Hours"});
        }
    }

private:
    Remark remark() const override {
        return {
            .topic = Remark::Topic::cores,
            .vagueness = 2,
            .change = "ask for fewer cores",
            .advice = fmt::format(
                "More than {} cores for each GPU can leave a node's other GPUs without the cores to run anything.",
                section().text("cores_per_gpu_target")),
            .fact =
                [](const JobRefs& jobs) {
                    return fmt::format(
                        "each GPU came with up to {} cores, which were busy {} of the time",
                        short_decimal(most_over(jobs, [](const KeptJob& job) { return ratio(job.cores, job.gpus); })),
                        mean_pct_text(jobs, 0, [](const KeptJob& job) { return real_of(job.cores); }));
                },
            .hours =
                [](const KeptJob& job) {
                    return real_of(job.cores) * job.hours() * std::max(0.0, 1 - job.figures[0] / 100);
                },
            .most_per_gpu = number("cores_per_gpu_limit")};
    }

    bool is_enough(double hours, Checks checks) const override {
        return checks.above("GPU-hours of such jobs", hours, "gpu_hours_threshold",
                            section().number("gpu_hours_threshold"));
    }

    Table table(const std::vector<KeptJob>& jobs) const {
        JobColumn target = of::fixed("cores_per_gpu_target", "Cores-per-GPU-Target",
                                     {number("cores_per_gpu_target"), section().text("cores_per_gpu_target")});
        target.column.kind = integer;
        return table_of(jobs, {of::id(),
                               of::user(),
                               of::partition(),
                               of::hours(),
                               {{"cpu_efficiency_pct", "CPU-Eff"},
                                [](const KeptJob& job) { return brief_cell(job.figures[0], "%"); }},
                               of::cores(),
                               of::gpus(),
                               {{"cores_per_gpu", "Cores-per-GPU"},
                                [](const KeptJob& job) { return tenths_cell(ratio(job.cores, job.gpus)); }},
                               target,
                               of::emails()});
    }
};

}  // namespace

AlertKind too_many_cores_per_gpu() {
    using Type = Option::Type;
    return {.flag = "too-many-cores-per-gpu",
            .help = "GPU jobs with too many cores for each GPU",
            .title = "Too Many CPU-Cores Per GPU",
            .subject = "Consider Using Fewer CPU-Cores per GPU",
            .log_folder = "too_many_cores_per_gpu",
            .chart_title = "TOO MANY CPU-CORES PER GPU",
            .needs = needs_cpu_use,
            .options = {required_number("cores_per_gpu_limit", "24"),
                        required_number("cores_per_gpu_target", "12"),
                        {"cpu_eff_threshold", Type::number, "100"},
                        {"gpu_hours_threshold", Type::number, "0"},
                        {"cluster_name", Type::text},
                        {"cores_per_node", Type::number},
                        {"gpus_per_node", Type::number}},
            .keys_to_mail = {"cores_per_node", "gpus_per_node"},
            .needs_profiles = true,
            .is_about_gpu_jobs = true,
            .waste_unit = "GPU-hours",
            .tags = {job_tags, {"NAME,TARGET,CORES,GPUS"}},
            .make = make_alert<TooManyCoresPerGpu>};
}

}  // namespace sluice
