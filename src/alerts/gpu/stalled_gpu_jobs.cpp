// Running jobs whose GPUs read busy but have stopped working. It warns the owner once for each attempt, and cancels
// nothing.
#include "alerts/job_list_alert.hpp"
#include "model/stall.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

// The figures of a kept job.
enum StallFigure : std::uint8_t { stalled_s, power_fell, traffic_stopped };

Table stall_table(const std::vector<KeptJob>& jobs) {
    const auto signs = [](const KeptJob& job) {
        return Cell{fmt::format("tensor{}{}", job.figures[power_fell] > 0 ? ",power" : "",
                                job.figures[traffic_stopped] > 0 ? ",traffic" : "")};
    };
    return table_of(jobs,
                    {of::id(),
                     of::user(),
                     of::partition(),
                     of::nodes(),
                     of::gpus(),
                     of::real_hours(),
                     {{"stalled_minutes", "Stalled-Minutes", integer},
                      [](const KeptJob& job) { return Cell{static_cast<std::int64_t>(job.figures[stalled_s]) / 60}; }},
                     {{"signs", "Signs"}, signs},
                     of::emails()});
}

// `letter` has the tags that do not depend on the jobs.
Letter stall_letter(Letter letter, const std::vector<KeptJob>& jobs) {
    const Table table = stall_table(jobs);
    std::vector<std::string> commands;
    for (const KeptJob& job : jobs) {
        if (commands.size() < most_letter_rows) commands.push_back("$ " + scancel_command(job));
    }
    letter.tags["TABLE"] = table_tag(table.without({"user", "partition", "emails"}));
    letter.tags["PARTITIONS"] = partitions_of(jobs);
    letter.tags["NUM-JOBS"] = fmt::to_string(jobs.size());
    letter.tags["JOBID"] = jobs.front().id;
    letter.tags["DIAGNOSIS"] = jobs.front().diagnosis;
    letter.tags["COMMANDS"] = indented(commands, 4);
    letter.log_rows = log_rows_of(table, {"JobID", "Partition", "GPUs", "Stalled-Minutes"});
    for (std::size_t i = 0; i < jobs.size(); ++i)
        letter.log_rows[i].emplace_back("Start", fmt::to_string(jobs[i].start));
    return letter;
}

class StalledGpuJobs final : public JobListAlert {
public:
    explicit StalledGpuJobs(const AlertSetup& setup) : JobListAlert{setup, Jobs::running} {
        const Expr verdict = of_stall([](const Stall& stall) { return static_cast<std::int64_t>(stall.verdict); });
        const Expr until = of_stall([](const Stall& stall) { return stall.until_s; });
        const Expr length_s = of_stall([](const Stall& stall) { return stall.length_s(); });
        const auto is_past = [&](Stall::Verdict each) { return verdict > static_cast<double>(each); };
        const Expr is_fresh = until >= to_real(context().now) - 60 * number("max_age_minutes");
        where(scope().user_test());
        where(scope().length_test(counted_s()));
        needs(unless(is_past(Stall::Verdict::unknown) && is_fresh, 0));
        where(that("its GPUs read busy, and no sign shows work", "its GPUs are working, or idle",
                   is_past(Stall::Verdict::working)));
        where(at_least("minutes stalled", length_s / 60, limit("stall_minutes")));
        where(that("its profile would show an earlier pause that long",
                   "its profile could hide an earlier pause that long", is_past(Stall::Verdict::too_short)));
        where(that("it has not recovered from such a pause before", "it has recovered from such a pause before",
                   is_past(Stall::Verdict::recovered_before)));
        flag(col::gpus * length_s, {length_s, of_stall([](const Stall& stall) { return stall.power_fell ? 1 : 0; }),
                                    of_stall([](const Stall& stall) { return stall.traffic_stopped ? 1 : 0; })});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.table = stall_table(jobs_by_user(groups));
        for (const Group& user : addressees(groups)) {
            const Letter blank = letter_to(user.key(), "", {});
            Letter& letter = finding.letters.emplace_back(stall_letter(blank, jobs_of(user)));
            letter.about_only = [blank, jobs = jobs_of(user)](const std::vector<std::size_t>& places) {
                std::vector<KeptJob> chosen(places.size());
                std::ranges::transform(places, chosen.begin(), [&](std::size_t place) { return jobs.at(place); });
                return stall_letter(blank, chosen);
            };
        }
    }

private:
    std::string_view running_jobs_lack() const override { return " without fresh samples of two signs"; }

    Expr of_stall(std::function<std::int64_t(const Stall&)> part) const {
        return of_record(
            [part = std::move(part), least_s = round_even(60 * number("stall_minutes"))](const MeasuredJob& job) {
                const JobProfile* profile = job.profile();
                return to_real(part(profile ? find_stall(*profile, job.record().nodes.value_or(1), least_s) : Stall{}));
            });
    }
};

}  // namespace

AlertKind stalled_gpu_jobs() {
    return {
        .flag = "stalled-gpu-jobs",
        .help = "Running jobs whose GPUs read busy but have stopped working",
        .title = "Stalled GPU Jobs",
        .subject = "Your GPU Job May Have Stalled",
        .log_folder = "stalled_gpu_jobs",
        .chart_title = "STALLED GPU JOBS",
        .needs =
            "--telemetry up to now, in which the job has had tensor activity, and power or traffic through the cards",
        .options = {{"stall_minutes", Option::Type::number, "30"}, {"max_age_minutes", Option::Type::number, "15"}},
        .is_from_jds = false,
        .needs_profiles = true,
        .is_about_gpu_jobs = true,
        .wasted = Wasted::gpu,
        .waste_unit = "GPU-hours",
        .tags = {{"NUM-JOBS,JOBID,COMMANDS"}},
        .warns_once = true,
        .is_site_wide = true,
        .make = make_alert<StalledGpuJobs>};
}

}  // namespace sluice
