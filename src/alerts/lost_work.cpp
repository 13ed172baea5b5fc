// Hours in runs that were cut short, by user and partition, and what checkpoints would have kept of them.
#include <map>

#include "alerts/kind.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

struct Cause {
    std::string_view state;
    const char* key;
    const char* header;
};

constexpr std::array<Cause, 5> causes{{{"PREEMPTED", "preempted_runs", "Preempted"},
                                       {"NODE_FAIL", "node_fail_runs", "Node-Fail"},
                                       {"REQUEUED", "requeued_runs", "Requeued"},
                                       {"TIMEOUT", "timeout_runs", "Timeout"},
                                       {"OUT_OF_MEMORY", "out_of_memory_runs", "OOM"}}};

class LostWork final : public Alert {
public:
    using Alert::Alert;

    void add(const MeasuredJob& job, Fold& fold) const override {
        const Job& record = job.record();
        if (!scope().admits(job)) return;
        const GroupFeed group = fold.of({record.user, record.cluster, record.partition});
        const std::int64_t cores = record.cores.value_or(0);
        group.add(all_cpu_s_, Wide{cores} * job.counted_s());
        const auto* cause = std::find_if(causes.begin(), causes.end(),
                                         [&](const Cause& each) { return each.state == record.state.name; });
        if (!job.checks().that("it was preempted, requeued, lost a node, or ran out of time or memory",
                               cause != causes.end()) ||
            !job.checks().that("its cores are known", cores > 0))
            return;
        group.count(job);
        group.add(runs_[static_cast<std::size_t>(cause - causes.begin())], 1);
        group.add(cpu_s_, Wide{cores} * job.counted_s());
        group.add(gpu_s_, Wide{job.gpus().value_or(0)} * job.counted_s());
        // A job that lacks memory would fail again after a restart, and a session is meant to end at its limit.
        if (!ran_out_of_memory(job) && !record.is_interactive())
            group.add(savable_s_, Wide{cores} * job.counted_share(*record.elapsed_s / period_s_ * period_s_));
        group.offer(worst_, cores * job.counted_s(), job);
    }

    void judge(const Groups& groups, Finding& finding) const override {
        finding.table.columns = columns();
        std::map<std::string, std::vector<const GroupEntry*>> by_user;
        std::size_t rank = 0;
        const auto has_lost = [&](const Group& group) { return group[cpu_s_] + group[gpu_s_] > 0; };
        for (const GroupEntry* entry : ranked(groups, has_lost, cpu_s_)) {
            if (!is_enough(*entry)) continue;
            if (++rank <= count_of_key("num_top_users")) finding.table.rows.push_back(row(*entry));
            if (needs_letters() && gains(entry->second))
                by_user[std::string{key_part(entry->first, 0)}].push_back(entry);
        }
        if (!finding.table.rows.empty()) {
            finding.notes.push_back(
                fmt::format("Savable: CPU-hours that a checkpoint every {} minutes keeps. Accounting cannot tell who "
                            "writes them already.",
                            section().text("checkpoint_minutes")));
        }
        if (rank > finding.table.rows.size())
            finding.notes.push_back(
                fmt::format("{} more are over the threshold; see num_top_users.", rank - finding.table.rows.size()));
        for (const auto& [user, entries] : by_user) finding.letters.push_back(letter(entries));
    }

private:
    // Either threshold will do.
    bool is_enough(const GroupEntry& entry) const {
        const auto gpu_hours = section().number("gpu_hours_threshold");
        const Checks checks = checks_of(entry.first);
        if (gpu_hours && ratio(entry.second[gpu_s_], hour_s) >= *gpu_hours)
            return checks.at_least("lost GPU-hours", ratio(entry.second[gpu_s_], hour_s), "gpu_hours_threshold",
                                   gpu_hours);
        return checks.at_least("lost CPU-hours", ratio(entry.second[cpu_s_], hour_s), "cpu_hours_threshold",
                               number("cpu_hours_threshold"));
    }

    bool gains(const Group& group) const { return group[savable_s_] > 0 && 2 * group[savable_s_] >= group[cpu_s_]; }

    static std::vector<Column> columns() {
        std::vector<Column> list{{"user", "User"},
                                 {"cluster", "Cluster"},
                                 {"partition", "Partition"},
                                 {"lost_cpu_hours", "CPU-Hours", integer},
                                 {"lost_gpu_hours", "GPU-Hours", integer},
                                 {"lost_pct", "Lost(%)", integer}};
        for (const Cause& cause : causes) list.push_back({cause.key, cause.header, integer});
        list.insert(list.end(), {{"savable_cpu_hours", "Savable", integer},
                                 {"would_gain_from_checkpoints", "Checkpoint"},
                                 {"emails", "Emails"}});
        return list;
    }

    std::vector<Cell> row(const GroupEntry& entry) const {
        const auto& [key, group] = entry;
        std::vector<Cell> cells{name_cell(key_part(key, 0)), name_cell(key_part(key, 1)),
                                name_cell(key_part(key, 2)), hours_cell(group[cpu_s_]),
                                hours_cell(group[gpu_s_]),   whole_cell(ratio(100 * group[cpu_s_], group[all_cpu_s_]))};
        for (const Sum runs : runs_) cells.push_back({group.count(runs)});
        cells.insert(cells.end(), {hours_cell(group[savable_s_]), {gains(group), gains(group) ? "yes" : "no"}, {}});
        return cells;
    }

    Letter letter(const std::vector<const GroupEntry*>& entries) const {
        Group whole{shape()};
        for (const GroupEntry* entry : entries) whole.merge(Group{entry->second});
        const std::vector<KeptJob> jobs = by_job_id(whole[worst_]);
        const JobColumn state{{"", "State"}, [](const KeptJob& job) { return Cell{job.state}; }};
        Letter letter = letter_about(
            jobs, table_of(jobs, {of::id(), of::partition(), state, of::cores(), of::gpus(), of::real_hours()}));
        std::int64_t runs = 0;
        for (const Sum each : runs_) runs += whole.count(each);
        letter.tags["NUM-JOBS"] = fmt::to_string(runs);
        letter.tags["CASE"] = case_phrase(jobs.size(), runs);
        letter.tags["CPU-HOURS"] = text_of(hours_cell(whole[cpu_s_]));
        letter.tags["GPU-HOURS"] = text_of(hours_cell(whole[gpu_s_]));
        letter.tags["SAVABLE-HOURS"] = text_of(hours_cell(whole[savable_s_]));
        letter.log_rows = {{{"CPU-Hours", letter.tags["CPU-HOURS"]},
                            {"GPU-Hours", letter.tags["GPU-HOURS"]},
                            {"Jobs", letter.tags["NUM-JOBS"]}}};
        letter.wasted_hours = ratio(whole[cpu_s_], hour_s);
        return letter;
    }

    std::int64_t period_s_ = std::max<std::int64_t>(1, round_even(60 * std::min(1e6, number("checkpoint_minutes"))));
    Sum all_cpu_s_ = declare_sum();
    Sum cpu_s_ = declare_sum();
    Sum gpu_s_ = declare_sum();
    Sum savable_s_ = declare_sum();
    std::array<Sum, causes.size()> runs_{declare_sum(), declare_sum(), declare_sum(), declare_sum(), declare_sum()};
    Top worst_ = declare_top_for_letters(std::max<std::size_t>(1, count_of_key("num_jobs_display")));
};

}  // namespace

AlertKind lost_work() {
    using Type = Option::Type;
    return {.flag = "lost-work",
            .help = "Hours in runs ended by preemption, failure, or lack of time or memory",
            .title = "Lost Work",
            .subject = "Jobs That Were Cut Short",
            .log_folder = "lost_work",
            .chart_title = "LOST WORK",
            .columns = {{Field::state}},
            .options = {{"cpu_hours_threshold", Type::number, "0"},
                        {"gpu_hours_threshold", Type::number},
                        {"checkpoint_minutes", Type::number, "60"},
                        {"num_top_users", Type::count, "15"},
                        {"num_jobs_display", Type::count, "10"}},
            .is_from_jds = false,
            .waste_unit = "CPU-hours",
            .make = make_alert<LostWork>};
}

}  // namespace sluice
