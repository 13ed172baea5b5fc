// Users whose time limits are far longer than their jobs, which keeps the scheduler from filling gaps.
#include "alerts/kind.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

std::string clock_text(double seconds) {
    const std::int64_t s = round_even(seconds);
    const std::string time = fmt::format("{:02}:{:02}:{:02}", s / 3600 % 24, s / 60 % 60, s % 60);
    return s < 86400 ? time : fmt::format("{}-{}", s / 86400, time);
}

class ExcessiveTime final : public Alert {
public:
    ExcessiveTime(const AlertSetup& setup, bool is_gpu) : Alert{setup}, is_gpu_{is_gpu} {
        const Col units = is_gpu ? col::gpus : col::cores;
        // With --strict-start the limit is cut as the elapsed time is.
        const Expr unused_s = (terms().counted(col::time_limit_s) - counted_s()) * units;
        where(bounding(Reach::kind,
                       that("it completed, and had a time limit", "it did not complete, or had no time limit",
                            is_named(col::state, "COMPLETED") && col::time_limit_s > 0)));
        admit();
        where(bounding(Reach::kind, that(is_gpu ? "it had GPUs" : "it had cores",
                                         is_gpu ? "it had no GPUs" : "it had no cores", units > 0)));
        counts_in_group();
        jobs_ = sum(1);
        used_s_ = sum(counted_s() * units);
        unused_s_ = sum(unused_s);
        ratios_ = samples(col::elapsed_s / col::time_limit_s);
        if (needs_letters()) partitions_ = names(col::partition);
        worst_ = top_for_letters(count_of_key("num_jobs_display"), {unused_s, {col::elapsed_s, col::time_limit_s}});
        all_ = list_for_letters({0, {col::elapsed_s, col::time_limit_s}});
    }

    GroupList finalists(const GroupList& groups) const override {
        GroupList entries = ranked(groups, unused_s_);
        // Those below the top matter only if they may meet the thresholds.
        std::int64_t rank = 0;
        std::erase_if(entries, [&](const Group& entry) {
            return !is_among_top(entry.key(), ++rank, true) &&
                   ratio(entry[unused_s_], 3600) <= number("absolute_thres_hours");
        });
        return entries;
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        const std::string key = lower(unit_);
        finding.table.columns = {{"user", "User"},
                                 {"unused_" + key + "_hours", unit_ + "-Hours ", integer, "(Unused)"},
                                 {key + "_hours", unit_ + "-Hours", integer, "(Used)"},
                                 {"overall_ratio", "Ratio", real, "Overall"},
                                 {"mean_ratio", "Ratio ", real, "Mean"},
                                 {"median_ratio", " Ratio", real, "Median"},
                                 {"usage_rank", unit_ + "-Rank", integer},
                                 {"jobs", "Jobs", integer},
                                 {"flagged", "", hidden},
                                 {"emails", "Emails"}};
        std::map<std::string_view, std::int64_t> ranks;
        for (const Group& entry : ranked(groups, used_s_)) ranks.emplace(entry.key(), std::ssize(ranks) + 1);

        std::int64_t rank = 0;
        std::int64_t hidden_users = 0;
        for (const Group& user : finalists(groups)) {
            const double overall = ratio(user[used_s_], user[used_s_] + user[unused_s_]);
            const double mean = mean_of(user[ratios_]);
            const double median = median_of(user[ratios_]);
            const Checks checks = checks_of(user.key());
            const auto is_low = [&](const char* subject, double value, const char* name) {
                return checks.below(subject, value, name, number(name));
            };
            const bool flagged = checks.above("unused hours", ratio(user[unused_s_], 3600), "absolute_thres_hours",
                                              number("absolute_thres_hours")) &&
                                 is_low("overall ratio", overall, "overall_ratio_threshold") &&
                                 is_low("mean ratio", mean, "mean_ratio_threshold") &&
                                 is_low("median ratio", median, "median_ratio_threshold");
            if (!is_among_top(user.key(), ++rank, true)) {
                hidden_users += flagged ? 1 : 0;
                continue;
            }
            if (flagged && needs_letters()) finding.letters.push_back(letter(user, mean));
            if (!flagged && !section().flag("show_all_users")) continue;
            finding.table.rows.push_back({{user.key()},
                                          hours_cell(user[unused_s_]),
                                          hours_cell(user[used_s_]),
                                          {round_hundredths(overall)},
                                          {round_hundredths(mean)},
                                          {round_hundredths(median)},
                                          {ranks[user.key()]},
                                          {user.count(jobs_)},
                                          {flagged},
                                          {}});
        }
        note_hidden(hidden_users, finding);
    }

private:
    Letter letter(const Group& user, double mean) const {
        const std::vector<KeptJob> jobs = by_job_id(user[worst_]);
        const Table table = table_of(
            jobs, {of::id(),
                   {{"", "Time-Used"}, [](const KeptJob& job) { return Cell{clock_text(job.figures[0])}; }},
                   {{"", "Time-Allocated"}, [](const KeptJob& job) { return Cell{clock_text(job.figures[1])}; }},
                   {{"", "Percent-Used"},
                    [](const KeptJob& job) { return whole_cell(100 * job.figures[0] / job.figures[1], "%"); }},
                   of::cores("CPU-Cores"),
                   of::gpus()});
        Letter letter = letter_to(user.key(), join(user[partitions_], ","), {table.columns});
        letter.tags["TABLE"] = table_tag(is_gpu_ ? table : table.without({"gpus"}), worst_places(jobs), 4);
        letter.tags["CASE"] = case_phrase(jobs.size(), user.count(jobs_));
        letter.tags["MODE-UPPER"] = unit_;
        letter.tags["AVERAGE"] = fmt::to_string(round_even(100 * mean));
        letter.tags["NUM-JOBS"] = fmt::to_string(user.count(jobs_));
        letter.tags["NUM-JOBS-DISPLAY"] = fmt::to_string(std::min(jobs.size(), most_letter_rows));
        letter.tags["UNUSED-HOURS"] = text_of(hours_cell(user[unused_s_]));
        if (!jobs.empty()) letter.tags["DIAGNOSIS"] = jobs.front().diagnosis;
        letter.wasted_hours = ratio(user[unused_s_], 3600);
        letter.log_rows = {{{unit_ + "-Hours-Unused", letter.tags["UNUSED-HOURS"]}, {"Jobs", letter.tags["NUM-JOBS"]}}};
        if (needs_remarks()) letter.remark = remark();
        advise_on({user}, all_, letter);
        return letter;
    }

    Remark remark() const {
        return {.topic = Remark::Topic::time,
                .change = "ask for less time",
                .advice = "Slurm starts a short job in a gap where a long one does not fit, so you would wait less.",
                .fact =
                    [](const JobRefs& jobs) {
                        return fmt::format("{} of the time limit was used, and no job took over {}",
                                           share_text(sum_over(jobs, figure(0)), sum_over(jobs, figure(1))),
                                           clock_text(most_over(jobs, figure(0))));
                    },
                .applies =
                    [most = number("overall_ratio_threshold")](const JobRefs& jobs) {
                        return sum_over(jobs, figure(0)) < most * sum_over(jobs, figure(1));
                    }};
    }

    bool is_gpu_;
    std::string unit_ = is_gpu_ ? "GPU" : "CPU";
    Sum jobs_, used_s_, unused_s_;
    Samples ratios_;
    NameSet partitions_;
    Top worst_;
    std::optional<JobList> all_;
};

template <bool is_gpu>
AlertKind kind() {
    using Type = Option::Type;
    const std::string unit = is_gpu ? "GPU" : "CPU";
    return {.flag = "excessive-time-" + lower(unit),
            .help = "Users whose " + unit + " jobs ask for far too much time",
            .title = "Excessive Run Time Limits for " + unit + " Jobs",
            .subject = "Requesting Too Much Time for " + unit + " Jobs",
            .log_folder = "excessive_time_limits_" + lower(unit),
            .chart_title = "EXCESSIVE TIME LIMITS (" + unit + ")",
            .columns = {{Field::state}, {Field::time_limit, Field::time_limit_raw}},
            .options = {required_number("absolute_thres_hours", "0"),
                        required_number("overall_ratio_threshold", "0.2"),
                        {"mean_ratio_threshold", Type::number, "1.0"},
                        {"median_ratio_threshold", Type::number, "1.0"},
                        {"num_top_users", Type::count, "10"},
                        {"num_jobs_display", Type::count, "10"},
                        {"show_all_users", Type::flag, "false"}},
            .is_about_gpu_jobs = is_gpu,
            .wasted = is_gpu ? Wasted::gpu_time_limit : Wasted::cpu_time_limit,
            .waste_unit = is_gpu ? "unused GPU-hours of limits" : "unused CPU-hours of limits",
            .tags = {{"SBATCH-FIT,CASE,MODE-UPPER,AVERAGE,NUM-JOBS,NUM-JOBS-DISPLAY,UNUSED-HOURS"}},
            .make = make_alert<ExcessiveTime, is_gpu>};
}

}  // namespace

AlertKind excessive_time_gpu() {
    return kind<true>();
}

AlertKind excessive_time_cpu() {
    return kind<false>();
}

}  // namespace sluice
