// Users whose time limits are far longer than their jobs, which keeps the scheduler from filling gaps.
#include "alerts/kind.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

std::string duration_text(double seconds) {
    const std::int64_t s = round_even(seconds);
    const std::string time = fmt::format("{:02}:{:02}:{:02}", s / 3600 % 24, s / 60 % 60, s % 60);
    return s < 86400 ? time : fmt::format("{}-{}", s / 86400, time);
}

class ExcessiveTime final : public Alert {
public:
    ExcessiveTime(const AlertSetup& setup, bool is_gpu) : Alert{setup}, is_gpu_{is_gpu} {}

    void add(const MeasuredJob& job, Fold& fold) const override {
        const Job& record = job.record();
        if (!job.checks().that("it completed, and had a time limit",
                               record.state.name == "COMPLETED" && record.time_limit_s > 0) ||
            !scope().admits(job))
            return;
        const std::int64_t units = (is_gpu_ ? job.gpus() : record.cores).value_or(0);
        if (!job.checks().that(is_gpu_ ? "it had GPUs" : "it had cores", units != 0)) return;
        // With --strict-start the limit is cut as the run is.
        const std::int64_t limit_s = job.counted_share(*record.time_limit_s);
        const std::int64_t unused_s = (limit_s - job.counted_s()) * units;
        const GroupFeed user = fold.of_user(job);
        user.count(job);
        user.add(jobs_, 1);
        user.add(used_s_, Wide{job.counted_s()} * units);
        user.add(unused_s_, unused_s);
        user.add(ratios_, ratio(*record.elapsed_s, *record.time_limit_s));
        if (needs_letters()) user.add(partitions_, job);
        user.offer(worst_, unused_s, job, {real_of(record.elapsed_s), real_of(record.time_limit_s)});
    }

    std::vector<const GroupEntry*> finalists(const Groups& groups) const override {
        std::vector<const GroupEntry*> entries = ranked(
            groups, [](const Group&) { return true; }, unused_s_);
        // Those below the top matter only if they may meet the thresholds.
        std::int64_t rank = 0;
        std::erase_if(entries, [&](const GroupEntry* entry) {
            return !is_among_top(entry->first, ++rank, true) &&
                   ratio(entry->second[unused_s_], 3600) <= number("absolute_thres_hours");
        });
        return entries;
    }

    void judge(const Groups& groups, Finding& finding) const override {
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
        std::map<const GroupEntry*, std::int64_t> ranks;
        for (const GroupEntry* entry : ranked(
                 groups, [](const Group&) { return true; }, used_s_))
            ranks.emplace(entry, std::ssize(ranks) + 1);

        std::int64_t rank = 0;
        std::int64_t hidden_users = 0;
        for (const GroupEntry* entry : finalists(groups)) {
            const Group& user = entry->second;
            const double overall = ratio(user[used_s_], user[used_s_] + user[unused_s_]);
            const double mean = mean_of(user[ratios_]);
            const double median = median_of(user[ratios_]);
            const Checks checks = checks_of(entry->first);
            const auto is_low = [&](const char* subject, double value, const char* limit) {
                return checks.below(subject, value, limit, number(limit));
            };
            const bool flagged = checks.above("unused hours", ratio(user[unused_s_], 3600), "absolute_thres_hours",
                                              number("absolute_thres_hours")) &&
                                 is_low("overall ratio", overall, "overall_ratio_threshold") &&
                                 is_low("mean ratio", mean, "mean_ratio_threshold") &&
                                 is_low("median ratio", median, "median_ratio_threshold");
            if (!is_among_top(entry->first, ++rank, true)) {
                hidden_users += flagged ? 1 : 0;
                continue;
            }
            if (flagged && needs_letters()) finding.letters.push_back(letter(entry->first, user, mean));
            if (!flagged && !section().flag("show_all_users")) continue;
            finding.table.rows.push_back({{entry->first},
                                          hours_cell(user[unused_s_]),
                                          hours_cell(user[used_s_]),
                                          {round_hundredths(overall)},
                                          {round_hundredths(mean)},
                                          {round_hundredths(median)},
                                          {ranks[entry]},
                                          {user.count(jobs_)},
                                          {flagged},
                                          {}});
        }
        note_hidden(hidden_users, finding);
    }

private:
    Letter letter(const std::string& name, const Group& user, double mean) const {
        const std::vector<KeptJob> jobs = by_job_id(user[worst_]);
        const Table table = table_of(
            jobs, {of::id(),
                   {{"", "Time-Used"}, [](const KeptJob& job) { return Cell{duration_text(job.figures[0])}; }},
                   {{"", "Time-Allocated"}, [](const KeptJob& job) { return Cell{duration_text(job.figures[1])}; }},
                   {{"", "Percent-Used"},
                    [](const KeptJob& job) { return whole_cell(100 * job.figures[0] / job.figures[1], "%"); }},
                   of::cores("CPU-Cores"),
                   of::gpus()});
        Letter letter = letter_to(name, join(user[partitions_], ","), {table.columns});
        letter.tags["TABLE"] = table_tag(is_gpu_ ? table : table.without({"gpus"}), worst_places(jobs), 4);
        letter.tags["CASE"] = case_phrase(jobs.size(), user.count(jobs_));
        letter.tags["MODE-UPPER"] = unit_;
        letter.tags["AVERAGE"] = fmt::to_string(round_even(100 * mean));
        letter.tags["NUM-JOBS"] = fmt::to_string(user.count(jobs_));
        letter.tags["NUM-JOBS-DISPLAY"] = fmt::to_string(std::min(jobs.size(), most_letter_rows));
        letter.tags["UNUSED-HOURS"] = text_of(hours_cell(user[unused_s_]));
        letter.tags["SBATCH-FIT"] = jobs.empty() ? "" : fit_tag(jobs.front(), fit_of(jobs.front()));
        letter.wasted_hours = ratio(user[unused_s_], 3600);
        letter.log_rows = {{{unit_ + "-Hours-Unused", letter.tags["UNUSED-HOURS"]}, {"Jobs", letter.tags["NUM-JOBS"]}}};
        return letter;
    }

    bool is_gpu_;
    std::string unit_ = is_gpu_ ? "GPU" : "CPU";
    Sum jobs_ = declare_sum();
    Sum used_s_ = declare_sum();
    Sum unused_s_ = declare_sum();
    Samples ratios_ = declare_samples();
    Partitions partitions_ = declare_partitions();
    Top worst_ = declare_top_for_letters(count_of_key("num_jobs_display"));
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
            .waste_unit = is_gpu ? "unused GPU-hours of limits" : "unused CPU-hours of limits",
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
