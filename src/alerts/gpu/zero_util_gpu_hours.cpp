// Users who held GPUs that did nothing at all.
#include "alerts/job_list_alert.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class ZeroUtilGpuHours final : public JobListAlert {
public:
    explicit ZeroUtilGpuHours(const AlertSetup& setup) : JobListAlert{setup} {
        admit();
        where(has_gpus());
        needs(unless(is_known(col::idle_gpus) && is_trusted(gpu()), gpu().reason));
        where(above("idle GPUs", col::idle_gpus, 0));
        flag(col::idle_gpus * counted_s(), {col::idle_gpus}, count_of_key("max_num_jobid_admin"));
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.table.columns = {
            {"rank", "", position},    {"user", "User"},     {"idle_gpu_hours", "GPU-Hours-At-0%", integer},
            {"jobs", "Jobs", integer}, {"job_ids", "JobID"}, {"emails", "Emails"}};
        for (const Group& user : worst_first(groups)) {
            const double hours = waste_hours(user);
            if (needs_letters() &&
                checks_of(user.key())
                    .for_mail()
                    .at_least("GPU-hours at 0%", hours, "gpu_hours_threshold_user", number("gpu_hours_threshold_user")))
                finding.letters.push_back(letter(jobs_of(user), hours));
            if (!is_listed(hours, checks_of(user.key()))) continue;
            finding.table.rows.push_back({{std::ssize(finding.table.rows) + 1},
                                          {user.key()},
                                          {round_even(hours)},
                                          {job_count(user)},
                                          {id_list(jobs_of(user), count_of_key("max_num_jobid_admin"))},
                                          {}});
        }
    }

private:
    Remark remark() const override {
        return {.topic = Remark::Topic::gpus,
                .change = "ask only for GPUs that the program uses",
                .advice =
                    "If the program should use them, check that it was built for GPUs and is told how many it has. If "
                    "it needs none, use a partition without GPUs.",
                .fact =
                    [](const JobRefs& jobs) {
                        const bool were_all = std::ranges::all_of(
                            jobs, [](const KeptJob* job) { return job->figures[0] >= real_of(job->gpus); });
                        return std::string{were_all ? "no GPU did any work" : "at least one GPU did no work at all"};
                    },
                .hours = scored_hours};
    }

    bool is_listed(double hours, Checks checks) const {
        return checks.at_least("GPU-hours at 0%", hours, "gpu_hours_threshold_admin",
                               number("gpu_hours_threshold_admin"));
    }

    bool is_enough(double hours, Checks checks) const override {
        return is_listed(hours, checks) || hours >= number("gpu_hours_threshold_user");
    }

    Letter letter(const std::vector<KeptJob>& jobs, double hours) const {
        const auto idle_hours = [](const KeptJob& job) { return round_to(job.figures[0] * job.hours(), 1); };
        const Table table = table_of(
            jobs, {of::id(),
                   of::partition(),
                   of::gpus(),
                   {{"", "GPUs-Unused", integer}, [](const KeptJob& job) { return whole_cell(job.figures[0]); }},
                   of::fixed("", "GPU-Unused-Util", {"0%"}),
                   {{"", "GPU-Hours-At-0%", real}, [&](const KeptJob& job) { return Cell{idle_hours(job)}; }},
                   {{"logged", "Logged"}, [&](const KeptJob& job) { return brief_cell(idle_hours(job)); }}});
        Letter letter = letter_about(jobs, table.without({"partition", "logged"}));
        letter.tags["GPU-HOURS"] = fmt::to_string(round_even(hours));
        letter.log_rows = log_rows_of(table, {"JobID", "Partition", "GPUs", "GPUs-Unused", "Logged=GPU-Hours-At-0%"});
        return letter;
    }
};

}  // namespace

AlertKind zero_util_gpu_hours() {
    return {.flag = "zero-util-gpu-hours",
            .help = "Users with many GPU-hours at 0% utilization",
            .title = "GPU-hours at 0% Utilization",
            .log_folder = "zero_util_gpu_hours",
            .chart_title = "GPU-HOURS AT 0% GPU UTILIZATION",
            .needs = needs_gpu_use,
            .options = {required_number("gpu_hours_threshold_user", "100"),
                        required_number("gpu_hours_threshold_admin", "0"),
                        {"max_num_jobid_admin", Option::Type::count, "4", "max_num_jobid"}},
            .is_about_gpu_jobs = true,
            .wasted = Wasted::gpu,
            .waste_unit = "GPU-hours",
            .tags = {job_tags, {"GPU-HOURS"}},
            .make = make_alert<ZeroUtilGpuHours>};
}

}  // namespace sluice
