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
    using Alert::Alert;

    void add(const MeasuredJob& job, Fold& fold) const override {
        const Job& record = job.record();
        if (!scope().admits(job) || !had_enough_memory(job)) return;
        // A job that takes most of a node's cores may as well have its memory.
        const Checks checks = job.checks();
        if (node_cores_ && cores_fraction_ &&
            !checks.at_most("cores on each node", real_of(record.cores) / real_of(record.nodes.value_or(1)),
                            "cores_fraction x cores_per_node", *node_cores_ * *cores_fraction_))
            return;
        const MemoryShare* memory = job.memory_share();
        if (memory && node_cores_ && node_gb_ &&
            !checks.above("GB for each core", real_of(memory->allocated_gib) / real_of(record.cores),
                          "mem_per_node / cores_per_node", *node_gb_ / *node_cores_))
            return;
        if (!memory) return leave_out(job, job.memory_share_evidence().reason, fold);
        const GroupFeed group = fold.of({record.user, combined_ ? "" : record.partition});

        const Wide unused_gib_s = Wide{memory->allocated_gib - memory->used_gib} * job.counted_s();
        group.count(job);
        group.add(jobs_, 1);
        group.add(used_gib_s_, Wide{memory->used_gib} * job.counted_s());
        group.add(unused_gib_s_, unused_gib_s);
        group.add(cpu_s_, Wide{record.cores.value_or(0)} * job.counted_s());
        if (memory->allocated_gib > 0) group.add(ratios_, ratio(memory->used_gib, memory->allocated_gib));
        group.offer(worst_, static_cast<std::int64_t>(unused_gib_s), job,
                    {real_of(memory->used_gib), real_of(memory->allocated_gib)});
    }

    std::vector<const GroupEntry*> finalists(const Groups& groups) const override {
        std::vector<const GroupEntry*> entries = ranked(
            groups, [&](const Group& group) { return group[jobs_] > 0; }, unused_gib_s_);
        // Those below the top matter only if they may meet the thresholds.
        std::int64_t rank = 0;
        std::erase_if(entries, [&](const GroupEntry* entry) {
            return !is_among_top(entry->first, ++rank) &&
                   tb_hours(entry->second[unused_gib_s_]) + 0.5 < number("tb_hours_threshold");
        });
        return entries;
    }

    void judge(const Groups& groups, Finding& finding) const override {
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
        std::map<std::string, std::vector<const GroupEntry*>> offenders;
        std::set<std::string> listed_users, hidden_users;
        std::int64_t rank = 0;
        for (const GroupEntry* entry : finalists(groups)) {
            const Group& group = entry->second;
            const std::string user{key_part(entry->first, 0)};
            const std::int64_t unused = round_even(tb_hours(group[unused_gib_s_]));
            const double mean = round_hundredths(mean_of(group[ratios_]));
            const double median = round_hundredths(median_of(group[ratios_]));
            const Checks checks = checks_of(entry->first);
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
            if (flagged && needs_letters()) offenders[user].push_back(entry);
            if (!flagged && !section().flag("show_all_users")) continue;
            finding.table.rows.push_back(
                {{rank},
                 {user},
                 name_cell(partition_of(*entry)),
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

    std::string partition_of(const GroupEntry& entry) const {
        return combined_ ? partition_list(section().list("partitions")) : std::string{key_part(entry.first, 1)};
    }

    // Its figures and its jobs are those of the user's flagged groups together.
    Letter letter(const std::vector<const GroupEntry*>& entries) const {
        Group whole{shape()};
        std::set<std::string> partitions;
        std::vector<LogRow> log_rows;
        for (const GroupEntry* entry : entries) {
            whole.merge(Group{entry->second});
            partitions.insert(partition_of(*entry));
            log_rows.push_back({{"Mem-Hrs-Unused", fmt::to_string(round_even(tb_hours(entry->second[unused_gib_s_])))},
                                {"Ratio", fmt::format("{:#}", overall(entry->second))}});
        }
        whole.sort_details();
        const std::vector<KeptJob> jobs = by_job_id(whole[worst_]);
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
        const std::int64_t unused = round_even(tb_hours(whole[unused_gib_s_]));
        letter.tags["PARTITIONS"] = join(partitions, ",");
        letter.tags["CASE"] = case_phrase(jobs.size(), whole.count(jobs_));
        letter.tags["NUM-JOBS"] = fmt::to_string(whole.count(jobs_));
        letter.tags["UNUSED"] = fmt::to_string(unused);
        letter.tags["PERCENT"] = text_of(whole_cell(100 * round_hundredths(mean_of(whole[ratios_])), "%"));
        if (node_gb_ > 0) {
            letter.tags["NUM-WASTED-NODES"] =
                fmt::to_string(round_even(ratio(unused, 24 * context().days) / (*node_gb_ / 1000)));
        }
        letter.log_rows = log_rows;
        letter.wasted_hours = tb_hours(whole[unused_gib_s_]);
        return letter;
    }

    bool combined_ = section().flag("combine_partitions");
    std::optional<double> node_cores_ = section().number("cores_per_node");
    std::optional<double> cores_fraction_ = section().number("cores_fraction");
    std::optional<double> node_gb_ = section().number("mem_per_node");
    Sum jobs_ = declare_sum();
    Sum used_gib_s_ = declare_sum();
    Sum unused_gib_s_ = declare_sum();
    Sum cpu_s_ = declare_sum();
    Samples ratios_ = declare_samples();
    Top worst_ = declare_top_for_letters(std::max<std::size_t>(1, count_of_key("num_jobs_display")));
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
            .waste_unit = "TB-hours",
            .make = make_alert<ExcessCpuMemory>};
}

}  // namespace sluice
