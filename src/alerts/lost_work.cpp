// Hours in jobs that were cut short, by user and partition, and what checkpoints would have kept of them.
#include <map>

#include <set>
#include "alerts/kind.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

struct LossCause {
    std::string_view state;
    const char* key;
    const char* header;
};

constexpr std::array<LossCause, 5> causes{{{"PREEMPTED", "preempted_runs", "Preempted"},
                                           {"NODE_FAIL", "node_fail_runs", "Node-Fail"},
                                           {"REQUEUED", "requeued_runs", "Requeued"},
                                           {"TIMEOUT", "timeout_runs", "Timeout"},
                                           {"OUT_OF_MEMORY", "out_of_memory_runs", "OOM"}}};

class LostWork final : public Alert {
public:
    explicit LostWork(const AlertSetup& setup) : Alert{setup, {col::user, col::cluster, col::partition}} {
        const double period_s = std::max(1.0, std::rint(60 * std::min(1e6, number("checkpoint_minutes"))));
        const auto is_cause = [](std::string_view state) {
            return std::any_of(causes.begin(), causes.end(),
                               [&](const LossCause& each) { return each.state == state; });
        };
        admit();
        all_cpu_s_ = sum(col::cores * counted_s());
        where(
            bounding(Reach::kind, that("it was preempted, requeued, lost a node, or ran out of time or memory",
                                       "it was not preempted or requeued, lost no node, and had enough time and memory",
                                       matches(col::state, is_cause))));
        where(that("its cores are known", "its cores are unknown", col::cores > 0));
        counts_in_group();
        for (const LossCause& cause : causes) runs_.push_back(sum(is_named(col::state, cause.state)));
        cpu_s_ = sum(col::cores * counted_s());
        gpu_s_ = sum(col::gpus * counted_s());
        // A job that lacks memory would fail again after a restart, and a session is meant to end at its limit.
        const Expr savable_s = (!ran_out_of_memory() && !col::is_interactive) * col::cores *
                               terms().counted(rounded_down(col::elapsed_s / period_s) * period_s);
        savable_s_ = sum(savable_s);
        all_ = list_for_letters({savable_s});
        worst_ = top_for_letters(shown_, {col::cores * counted_s()});
    }

    GroupList finalists(const GroupList& groups) const override {
        return all_ ? passing(groups, [&](const Group& entry) { return gains(entry); }) : GroupList{};
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.table.columns = columns();
        std::map<std::string, GroupList> by_user;
        std::size_t rank = 0;
        const auto has_lost = [&](const Group& group) { return group[cpu_s_] + group[gpu_s_] > 0; };
        for (const Group& entry : ranked(passing(groups, has_lost), cpu_s_)) {
            if (!is_enough(entry)) continue;
            if (++rank <= count_of_key("num_top_users")) finding.table.rows.push_back(row(entry));
            if (needs_letters() && gains(entry)) by_user[std::string{entry.key(0)}].push_back(entry);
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
    bool is_enough(const Group& entry) const {
        const auto gpu_hours = section().number("gpu_hours_threshold");
        const Checks checks = checks_of(entry.key());
        if (gpu_hours && ratio(entry[gpu_s_], hour_s) >= *gpu_hours)
            return checks.at_least("lost GPU-hours", ratio(entry[gpu_s_], hour_s), "gpu_hours_threshold", gpu_hours);
        return checks.at_least("lost CPU-hours", ratio(entry[cpu_s_], hour_s), "cpu_hours_threshold",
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
        for (const LossCause& cause : causes) list.push_back({cause.key, cause.header, integer});
        list.insert(list.end(), {{"savable_cpu_hours", "Savable", integer},
                                 {"would_gain_from_checkpoints", "Checkpoint"},
                                 {"emails", "Emails"}});
        return list;
    }

    std::vector<Cell> row(const Group& group) const {
        std::vector<Cell> cells{name_cell(group.key(0)),   name_cell(group.key(1)),
                                name_cell(group.key(2)),   hours_cell(group[cpu_s_]),
                                hours_cell(group[gpu_s_]), whole_cell(ratio(100 * group[cpu_s_], group[all_cpu_s_]))};
        for (const Sum runs : runs_) cells.push_back({group.count(runs)});
        cells.insert(cells.end(), {hours_cell(group[savable_s_]), {gains(group), gains(group) ? "yes" : "no"}, {}});
        return cells;
    }

    Letter letter(const GroupList& entries) const {
        const std::vector<KeptJob> jobs = by_job_id(top_of(entries, worst_, shown_));
        const JobColumn state{{"", "State"}, [](const KeptJob& job) { return Cell{job.state}; }};
        Letter letter = letter_about(
            jobs, table_of(jobs, {of::id(), of::partition(), state, of::cores(), of::gpus(), of::real_hours()}));
        std::int64_t runs = 0;
        for (const Sum each : runs_) runs += saturated(total_of(entries, each));
        letter.tags["NUM-JOBS"] = fmt::to_string(runs);
        letter.tags["CASE"] = case_phrase(jobs.size(), runs);
        letter.tags["CPU-HOURS"] = text_of(hours_cell(total_of(entries, cpu_s_)));
        letter.tags["GPU-HOURS"] = text_of(hours_cell(total_of(entries, gpu_s_)));
        letter.tags["SAVABLE-HOURS"] = text_of(hours_cell(total_of(entries, savable_s_)));
        letter.log_rows = {{{"CPU-Hours", letter.tags["CPU-HOURS"]},
                            {"GPU-Hours", letter.tags["GPU-HOURS"]},
                            {"Jobs", letter.tags["NUM-JOBS"]}}};
        letter.wasted_hours = ratio(total_of(entries, cpu_s_), hour_s);
        if (needs_remarks()) letter.remark = remark();
        advise_on(entries, all_, letter);
        std::erase_if(letter.remark.jobs, [](const KeptJob& job) { return job.score <= 0; });
        return letter;
    }

    static Remark remark() {
        return {.topic = Remark::Topic::lost_work,
                .change = "write checkpoints",
                .advice =
                    "If the program can save its state and start again from it, that work need not be lost. If it does "
                    "so already, please tell us.",
                .fact =
                    [](const JobRefs& jobs) {
                        std::set<std::string_view> states;
                        for (const KeptJob* job : jobs) states.insert(job->state);
                        return fmt::format("the job was cut short ({}) after up to {}", join(states, ", "),
                                           duration_text(round_even(most_over(
                                               jobs, [](const KeptJob& job) { return real_of(job.elapsed_s); }))));
                    },
                .hours = scored_hours};
    }

    std::size_t shown_ = std::max<std::size_t>(1, count_of_key("num_jobs_display"));
    Sum all_cpu_s_, cpu_s_, gpu_s_, savable_s_;
    std::vector<Sum> runs_;  // by cause
    Top worst_;
    std::optional<JobList> all_;
};

}  // namespace

AlertKind lost_work() {
    using Type = Option::Type;
    return {.flag = "lost-work",
            .help = "Hours in jobs ended by preemption, failure, or lack of time or memory",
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
            .tags = {job_tags, {"CASE,CPU-HOURS,GPU-HOURS,SAVABLE-HOURS"}},
            .make = make_alert<LostWork>};
}

}  // namespace sluice
