// Users who allocate far more memory than their jobs use.
#include "alerts/kind.hpp"
#include "model/partition_list.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

// JDS calls 1000 GiB a TB.
double tb_hours(Wide gib_s) {
    return ratio(gib_s, 3'600'000);
}

class ExcessCpuMemory final : public Alert {
public:
    explicit ExcessCpuMemory(const AlertSetup& setup)
        : Alert{setup, setup.section.flag("combine_partitions") ? std::vector{col::user}
                                                                : std::vector{col::user, col::partition}} {
        const auto node_cores = section().number("cores_per_node");
        admit();
        where(had_enough_memory());
        // A job that takes most of a node's cores may as well have its memory.
        if (node_cores && section().has("cores_fraction"))
            where(at_most("cores on each node", col::cores / greater(col::nodes, 1),
                          {"cores_fraction x cores_per_node", *node_cores * number("cores_fraction")}));
        needs(col::memory_reason);
        if (node_cores && node_gb_)
            where(above("GB for each core", col::allocated_gib / col::cores,
                        {"mem_per_node / cores_per_node", *node_gb_ / *node_cores}));
        counts_in_group();
        const Expr unused_gib_s = (col::allocated_gib - col::used_gib) * counted_s();
        used_gib_s_ = sum(col::used_gib * counted_s());
        unused_gib_s_ = sum(unused_gib_s);
        cpu_s_ = sum(col::cores * counted_s());
        jobs_ = sum(1);
        worst_ = top_for_letters(shown_, {unused_gib_s, {col::used_gib, col::allocated_gib}});
        all_ = list_for_letters({unused_gib_s, {col::used_gib, col::allocated_gib}});
        branch([&] {
            where(that("it had memory", "it had less than half a GiB of memory", col::allocated_gib > 0));
            ratios_ = samples(col::used_gib / col::allocated_gib);
        });
    }

    GroupList finalists(const GroupList& groups) const override {
        GroupList entries = ranked(groups, unused_gib_s_);
        // Those below the top matter only if they may meet the thresholds.
        std::int64_t rank = 0;
        std::erase_if(entries, [&](const Group& entry) {
            return !is_among_top(entry.key(), ++rank) &&
                   tb_hours(entry[unused_gib_s_]) + 0.5 < number("tb_hours_threshold");
        });
        return entries;
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.table.columns = {{"rank", "", position},
                                 {"user", "User"},
                                 {"partition", "", hidden},
                                 {"unused_tb_hours", "Unused", integer, "(TB-Hrs)"},
                                 {"used_tb_hours", "Used", integer, "(TB-Hrs)"},
                                 {"overall_ratio", "Ratio", real, "Overall"},
                                 {"mean_ratio", "Ratio ", real, "Mean"},
                                 {"median_ratio", " Ratio", real, "Median"},
                                 {"proportion", "Proportion", real},
                                 {"cpu_hours", "CPU-Hrs", integer},
                                 {"jobs", "Jobs", integer},
                                 {"flagged", "", hidden},
                                 {"emails", "Emails"}};
        const Wide all_gib_s = total_of(groups, used_gib_s_) + total_of(groups, unused_gib_s_);
        std::map<std::string, GroupList> offenders;
        std::set<std::string> listed_users, hidden_users;
        std::int64_t rank = 0;
        for (const Group& group : finalists(groups)) {
            const std::string user{group.key(0)};
            const std::int64_t unused = round_even(tb_hours(group[unused_gib_s_]));
            const double mean = round_hundredths(mean_of(group[ratios_]));
            const double median = round_hundredths(median_of(group[ratios_]));
            const Checks checks = checks_of(group.key());
            const auto is_low = [&](const char* subject, double value, const char* key) {
                return checks.at_most(subject, value, key, number(key));
            };
            const bool flagged =
                checks.above("unused TB-hours", real_of(unused), "tb_hours_threshold", number("tb_hours_threshold")) &&
                is_low("overall ratio", overall(group), "ratio_threshold") &&
                is_low("mean ratio", mean, "mean_ratio_threshold") &&
                is_low("median ratio", median, "median_ratio_threshold");
            if (++rank > round_even(number("num_top_users"))) {
                if (flagged) hidden_users.insert(user);
                continue;
            }
            listed_users.insert(flagged ? user : "");
            if (flagged && needs_letters()) offenders[user].push_back(group);
            if (!flagged && !section().flag("show_all_users")) continue;
            finding.table.rows.push_back(
                {{rank},
                 {user},
                 name_cell(partition_of(group)),
                 {unused},
                 {round_even(tb_hours(group[used_gib_s_]))},
                 {overall(group)},
                 {mean},
                 {median},
                 {round_hundredths(ratio(group[used_gib_s_] + group[unused_gib_s_], all_gib_s))},
                 hours_cell(group[cpu_s_]),
                 {group.count(jobs_)},
                 {flagged},
                 {}});
        }
        std::erase_if(hidden_users, [&](const std::string& user) { return listed_users.contains(user); });
        note_hidden(std::ssize(hidden_users), finding);
        for (const auto& [user, entries] : offenders) finding.letters.push_back(letter(entries));
    }

private:
    double overall(const Group& group) const {
        return round_hundredths(ratio(group[used_gib_s_], group[used_gib_s_] + group[unused_gib_s_]));
    }

    std::string partition_of(const Group& entry) const {
        return combined_ ? partition_list(section().list("partitions")) : std::string{entry.key(1)};
    }

    // Its figures and its jobs are those of the user's flagged groups together.
    Letter letter(const GroupList& entries) const {
        std::vector<double> ratios;
        std::set<std::string> partitions;
        std::vector<LogRow> log_rows;
        for (const Group& entry : entries) {
            ratios.insert(ratios.end(), entry[ratios_].begin(), entry[ratios_].end());
            partitions.insert(partition_of(entry));
            log_rows.push_back({{"Mem-Hrs-Unused", fmt::to_string(round_even(tb_hours(entry[unused_gib_s_])))},
                                {"Ratio", fmt::format("{:#}", overall(entry))}});
        }
        const auto job_count = static_cast<std::int64_t>(total_of(entries, jobs_));
        const double unused_tb_hours = tb_hours(total_of(entries, unused_gib_s_));
        const std::vector<KeptJob> jobs = by_job_id(top_of(entries, worst_, shown_));
        const auto share = [](const KeptJob& job) {
            return job.figures[1] > 0 ? whole_cell(100 * job.figures[0] / job.figures[1], "%") : Cell{};
        };
        const Table table = table_of(
            jobs, {of::id(),
                   {{"", "Memory-Used"}, [](const KeptJob& job) { return whole_cell(job.figures[0], " GB"); }},
                   {{"", "Memory-Allocated"}, [](const KeptJob& job) { return whole_cell(job.figures[1], " GB"); }},
                   {{"", "Percent-Used"}, share},
                   of::cores(),
                   of::real_hours()});

        Letter letter = letter_about(jobs, table);
        const std::int64_t unused = round_even(unused_tb_hours);
        letter.tags["PARTITIONS"] = join(partitions, ",");
        letter.tags["CASE"] = case_phrase(jobs.size(), job_count);
        letter.tags["NUM-JOBS"] = fmt::to_string(job_count);
        letter.tags["UNUSED"] = fmt::to_string(unused);
        letter.tags["PERCENT"] = text_of(whole_cell(100 * round_hundredths(mean_of(ratios)), "%"));
        if (node_gb_ > 0) {
            letter.tags["NUM-WASTED-NODES"] =
                fmt::to_string(round_even(ratio(unused, 24 * context().days) / (*node_gb_ / 1000)));
        }
        letter.log_rows = log_rows;
        letter.wasted_hours = unused_tb_hours;
        if (needs_remarks()) letter.remark = remark();
        advise_on(entries, all_, letter);
        return letter;
    }

    Remark remark() const {
        const auto used = [](const KeptJob& job) { return job.figures[0] * job.hours(); };
        const auto held = [](const KeptJob& job) { return job.figures[1] * job.hours(); };
        return {.topic = Remark::Topic::memory,
                .vagueness = 1,
                .change = "ask for less memory",
                .advice = "Nobody else can use memory that a job holds, and a smaller request starts sooner.",
                .fact =
                    [=](const JobRefs& jobs) {
                        return fmt::format("{} of the memory was used",
                                           share_text(sum_over(jobs, used), sum_over(jobs, held)));
                    },
                .hours = scored_hours,
                .applies = [=, most = number("ratio_threshold")](
                               const JobRefs& jobs) { return sum_over(jobs, used) <= most * sum_over(jobs, held); }};
    }

    bool combined_ = section().flag("combine_partitions");
    std::optional<double> node_gb_ = section().number("mem_per_node");
    std::size_t shown_ = std::max<std::size_t>(1, count_of_key("num_jobs_display"));
    Sum jobs_, used_gib_s_, unused_gib_s_, cpu_s_;
    Samples ratios_;
    Top worst_;
    std::optional<JobList> all_;
};

}  // namespace

AlertKind excess_cpu_memory() {
    using Type = Option::Type;
    return {.flag = "excess-cpu-memory",
            .help = "Users who allocate far more memory than they use",
            .title = "Users Allocating Excess CPU Memory",
            .subject = "Jobs Requesting Too Much CPU Memory",
            .log_folder = "excess_cpu_memory",
            .chart_title = "EXCESS CPU MEMORY",
            .needs = needs_memory_use,
            .options = {required_number("tb_hours_threshold", "0"),
                        required_number("ratio_threshold", "0.35"),
                        required_number("mean_ratio_threshold", "0.35"),
                        required_number("median_ratio_threshold", "0.35"),
                        {"num_top_users", Type::count, "15"},
                        {"num_jobs_display", Type::count, "10"},
                        {"show_all_users", Type::flag, "false"},
                        {"combine_partitions", Type::flag, "false"},
                        {"cores_per_node", Type::number},
                        {"cores_fraction", Type::number},
                        {"mem_per_node", Type::number}},
            .wasted = Wasted::memory,
            .waste_unit = "TB-hours",
            .tags = {job_tags, {"CASE,UNUSED,PERCENT"}, {"NUM-WASTED-NODES", "mem_per_node"}},
            .make = make_alert<ExcessCpuMemory>};
}

}  // namespace sluice
