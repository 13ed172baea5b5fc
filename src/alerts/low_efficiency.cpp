// The heaviest users of GPUs or CPU cores, if they kept them busy too little of the time.
#include <fmt/format.h>

#include <algorithm>

#include "alerts/kind.hpp"
#include "base/text.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

enum class Resource { cpu, gpu };
// The manual page of late 2024 has other defaults, a stricter test of hours and other columns.
enum class Edition { current, older };

std::string rank_phrase(std::int64_t rank) {
    if (rank == 1) return "the most";
    const std::int64_t last = rank % 100 / 10 == 1 ? 0 : rank % 10;
    return fmt::format("the {}{} most", rank, last == 1 ? "st" : last == 2 ? "nd" : last == 3 ? "rd" : "th");
}

// The mean share of memory in use, from GiB rounded as Jobstats shows them.
double memory_pct(std::span<const GpuReading> gpus) {
    const auto gib = [](Maybe bytes) { return round_to(ratio(*bytes, gibibyte), 1); };
    double sum = 0;
    for (const GpuReading& gpu : gpus) sum += 100 * gib(gpu.used_bytes) / std::max(0.1, gib(gpu.total_bytes));
    return round_to(sum / static_cast<double>(gpus.size()), 1);
}

class LowEfficiency final : public Alert {
public:
    LowEfficiency(const AlertSetup& setup, Resource resource, Edition edition)
        : Alert{setup}, is_gpu_{resource == Resource::gpu}, is_older_{edition == Edition::older} {}

    void add(const MeasuredJob& job, Fold& fold) const override {
        const Job& record = job.record();
        const GroupFeed user = fold.of_user(job);
        const std::int64_t allocated_s = (is_gpu_ ? job.gpus() : record.cores).value_or(0) * job.counted_s();
        user.add(allocated_s_, allocated_s);
        if (!scope().is_long_enough(job) || (!report_excluded_ && !scope().admits_user(job))) return;

        // As in JDS, include_running_jobs does not apply here.
        static constexpr Evidence<TimeUse> open{std::nullopt, Unmeasured::running};
        const Evidence<TimeUse>& evidence = is_still_open(record) ? open
                                            : is_gpu_             ? job.gpu_evidence()
                                                                  : job.cpu_evidence();
        const TimeUse* use = evidence.usable();
        if (!use || (memory_limit_pct_ && job.gpu_list().empty())) {
            if (job.checks().that(is_gpu_ ? "it had GPUs" : "it had cores", allocated_s > 0))
                leave_out(job, evidence.reason, fold);
            return;
        }
        if (skip_idle_ && !job.checks().that("it was not wholly idle (skip_idle_jobs)", use->used_ms != 0)) return;
        if (memory_limit_pct_ && !job.checks().at_most("percent of GPU memory used", memory_pct(job.gpu_list()),
                                                       "gpu_mem_eff_pct", memory_limit_pct_))
            return;
        user.count(job);
        count(job, *use, measured_, user);
        // Before Slurm 24.05.1, the peak of a job with several GPUs is that of only one of them.
        if (is_gpu_ && (!is_bound(*use) || use->units == 1)) count(job, *use, certain_, user);
    }

    void judge(const Groups& groups, Finding& finding) const override {
        const Wide pool_s = total_of(groups, allocated_s_);
        finding.table.columns = columns();
        std::int64_t rank = 0;
        std::int64_t hidden = 0;
        for (const auto* entry : heaviest(groups)) {
            const Standing standing{entry->first, entry->second, ++rank, std::ssize(groups),
                                    round_even(ratio(100 * entry->second[allocated_s_], pool_s))};
            if (!is_among_top(entry->first, rank)) {
                hidden += section().has("eff_thres_pct") && offends(standing, measured_) ? 1 : 0;
                continue;
            }
            if (!checks_of(entry->first).that("the user had such hours", standing.user[allocated_s_] != 0)) continue;
            const bool flagged = offends(standing, measured_, checks_of(entry->first));
            checks_of(entry->first)
                .that("eff_thres_pct is set; without it the report only ranks", section().has("eff_thres_pct"));
            if (flagged || section().flag("show_all_users")) finding.table.rows.push_back(row(standing, flagged));
            if (flagged && !scope().excludes(standing.name)) address(standing, finding);
        }
        note_hidden(hidden, finding);
        explain(groups, std::min(rank, round_even(number("num_top_users"))), finding);
        if (is_older_) finding.table = finding.table.without({"emails"});
    }

private:
    // The sums over some of a user's jobs.
    struct Tally {
        Sum used_ms, total_s, jobs, interactive, cores, bounded_jobs;
        Partitions partitions;
        Top most_unused;
    };

    struct Standing {
        const std::string& name;
        const Group& user;
        std::int64_t rank;
        std::int64_t users;
        std::int64_t proportion_pct;
    };

    Tally declare_tally() {
        return {declare_sum(), declare_sum(), declare_sum(),        declare_sum(),
                declare_sum(), declare_sum(), declare_partitions(), declare_top_for_letters(1)};
    }

    bool is_bound(const TimeUse& use) const { return is_gpu_ && use.source == Source::accounting; }

    [[gnu::always_inline]] void count(const MeasuredJob& job, const TimeUse& use, const Tally& tally,
                                      GroupFeed user) const {
        const std::int64_t used_ms = job.counted_ms(use);
        user.add(tally.used_ms, used_ms);
        user.add(tally.total_s, Wide{use.units} * job.counted_s());
        user.add(tally.jobs, 1);
        if (job.record().is_interactive()) user.add(tally.interactive, 1);
        user.add(tally.cores, job.record().cores.value_or(0));
        if (is_bound(use)) user.add(tally.bounded_jobs, 1);
        user.add(tally.partitions, job);
        user.offer(tally.most_unused, use.units * job.counted_s() * 1000 - used_ms, job);
    }

    std::vector<const GroupEntry*> heaviest(const Groups& groups) const {
        return ranked(
            groups, [&](const Group& user) { return user[measured_.jobs] > 0; }, measured_.total_s);
    }

    static std::int64_t hours(const Group& user, const Tally& tally) {
        return round_even(ratio(user[tally.total_s], 3600));
    }

    static Cell efficiency(const Group& user, const Tally& tally) {
        const std::int64_t pct = round_even(ratio(user[tally.used_ms], 10 * user[tally.total_s]));
        return {pct, fmt::format("{}{}", user[tally.bounded_jobs] > 0 ? "<=" : "", pct)};
    }

    // On the rounded figures, so that the table shows why. A threshold that is not set does not apply.
    bool offends(const Standing& standing, const Tally& tally, Checks checks = Checks{}) const {
        const auto pct = static_cast<double>(std::get<std::int64_t>(efficiency(standing.user, tally).value));
        const auto user_hours = static_cast<double>(hours(standing.user, tally));
        const auto least_hours = section().number("absolute_thres_hours");
        return standing.user[tally.jobs] > 0 &&
               checks.at_most("efficiency", pct, "eff_thres_pct", section().number("eff_thres_pct")) &&
               checks.at_least("percent of all hours", real_of(standing.proportion_pct), "proportion_thres_pct",
                               section().number("proportion_thres_pct")) &&
               (is_older_ ? checks.above("hours", user_hours, "absolute_thres_hours", least_hours)
                          : checks.at_least("hours", user_hours, "absolute_thres_hours", least_hours));
    }

    std::vector<Column> columns() const {
        using enum Column::Kind;
        const auto named = [&](const std::string& header) { return is_older_ ? lower(header) : header; };
        const Column::Kind place = is_older_ ? text : hidden;
        return {{"rank", is_older_ ? "" : "Rank", is_older_ ? position : integer},
                {"user", named("User")},
                {"cluster", "cluster", place},
                {"partitions", "partition", place},
                {is_gpu_ ? "gpu_hours" : "cpu_hours", named(unit_ + "-Hours"), integer},
                {"proportion_pct", named("Proportion(%)"), integer},
                {"efficiency_pct", named("Eff(%)"), integer},
                {"efficiency_is_upper_bound", "", hidden},
                {"jobs", named("Jobs"), integer},
                {"interactive_jobs", named("Interactive"), integer},
                {"mean_cores", named("Cores"), real},
                {"coverage", named("Coverage"), real},
                {"flagged", "", hidden},
                {"emails", "Emails"}};
    }

    std::vector<Cell> row(const Standing& standing, bool flagged) const {
        const Group& user = standing.user;
        const bool has_threshold = section().has("eff_thres_pct");
        return {{standing.rank},
                {standing.name},
                section().has("cluster") ? Cell{section().text("cluster")} : Cell{{}, "all"},
                {join(user[measured_.partitions], ",")},
                {hours(user, measured_)},
                {standing.proportion_pct},
                efficiency(user, measured_),
                {user[measured_.bounded_jobs] > 0},
                {static_cast<std::int64_t>(user[measured_.jobs])},
                {static_cast<std::int64_t>(user[measured_.interactive])},
                {round_to(ratio(user[measured_.cores], user[measured_.jobs]), 1)},
                {round_to(ratio(user[measured_.total_s], user[allocated_s_]), 2)},
                {flagged && has_threshold},
                {}};
    }

    void address(const Standing& standing, Finding& finding) const {
        if (!section().has("eff_thres_pct")) return;
        const Tally& tally = context().trust_multi_gpu_peaks ? measured_ : certain_;
        if (offends(standing, tally)) {
            if (needs_letters()) finding.letters.push_back(letter(standing, tally));
        } else {
            finding.notes.push_back(
                fmt::format("{} is not mailed: that would rest on peaks of jobs with several GPUs "
                            "(see trust-multi-gpu-peaks).",
                            standing.name));
        }
    }

    Letter letter(const Standing& standing, const Tally& tally) const {
        using enum Column::Kind;
        const Group& user = standing.user;
        const std::string partitions = join(user[tally.partitions], ",");
        const std::string rank = fmt::format("{}/{}", standing.rank, standing.users);
        const Cell pct = efficiency(user, tally);
        const auto jobs = static_cast<std::int64_t>(user[tally.jobs]);
        Table table{{{"", "User"},
                     {"", "Partition(s)"},
                     {"", "Jobs", integer},
                     {"", unit_ + "-Hours", integer},
                     {"", unit_ + "-Rank"},
                     {"", "Efficiency"},
                     {"", "AvgCores", is_gpu_ ? hidden : text}},
                    {{{standing.name},
                      {partitions},
                      {jobs},
                      {hours(user, tally)},
                      {rank},
                      {pct.shown + "%"},
                      {short_decimal(ratio(user[tally.cores], jobs))}}}};

        Letter letter = letter_to(standing.name, partitions, table);
        letter.tags["EFFICIENCY"] = pct.shown + "%";
        letter.tags["TARGET"] = section().text("eff_target_pct") + "%";
        letter.tags["RANK"] = rank_phrase(standing.rank);
        letter.tags["JOBID"] = user[tally.most_unused].front().id;
        letter.tags["JOBSTATS"] = command_tag("jobstats", letter.tags["JOBID"]);
        letter.tags["SBATCH-FIT"] = fit_tag(user[tally.most_unused].front(), fit_of(user[tally.most_unused].front()));
        letter.wasted_hours = ratio(1000 * user[tally.total_s] - user[tally.used_ms], 3'600'000);
        if (memory_limit_pct_) letter.tags["GPU-MEM-PCT"] = section().text("gpu_mem_eff_pct");
        letter.log_rows = {{{"Partition(s)", partitions},
                            {unit_ + "-Hours", fmt::to_string(hours(user, tally))},
                            {unit_ + "-Rank", rank},
                            {"Efficiency", text_of({pct.value})},
                            {"Jobs", fmt::to_string(jobs)}}};
        return letter;
    }

    void explain(const Groups& groups, std::int64_t users, Finding& finding) const {
        if (total_of(groups, measured_.bounded_jobs) > 0) {
            finding.notes.emplace_back(upper_bound_note);
        }
        if (users > 0) finding.why_empty = fmt::format("none of the {} heaviest users meets the thresholds", users);
    }

    bool is_gpu_;
    bool is_older_;
    std::string unit_ = is_gpu_ ? "GPU" : "CPU";
    bool skip_idle_ = section().flag("skip_idle_jobs");
    bool report_excluded_ = section().flag("report_excluded_users");
    std::optional<double> memory_limit_pct_ = section().number("gpu_mem_eff_pct");

    Sum allocated_s_ = declare_sum();
    Tally measured_ = declare_tally();
    Tally certain_ = is_gpu_ ? declare_tally() : measured_;  // those that mail may rest on
};

template <Resource resource, Edition edition>
AlertKind kind() {
    using enum Option::Type;
    const std::string unit = resource == Resource::gpu ? "GPU" : "CPU";
    const std::string stem = "low-" + lower(unit) + "-efficienc";
    constexpr bool is_older = edition == Edition::older;
    constexpr std::string_view by_default = is_older ? "true" : "false";
    AlertKind kind{.flag = stem + (is_older ? "ies" : "y"),
                   .help = is_older ? "The same, with the defaults and columns of the 2024 JDS manual"
                                    : "Heavy users with low " + unit + " efficiency",
                   .stems = {stem + "y", stem + "ies"},
                   .title = "Low " + unit + " Efficiencies",
                   .subject = "Jobs with Low " + unit + " Efficiency",
                   .log_folder = "low_" + lower(unit) + "_efficiency",
                   .chart_title = "LOW " + unit + " EFFICIENCY",
                   .needs = resource == Resource::gpu ? needs_gpu_use : needs_cpu_use,
                   .options = {{"eff_thres_pct", number},
                               {"absolute_thres_hours", number},
                               {"eff_target_pct", number},
                               {"proportion_thres_pct", number, "0"},
                               {"num_top_users", count, "15"},
                               {"show_all_users", flag, "false"},
                               {"skip_idle_jobs", flag, by_default},
                               {"report_excluded_users", flag, by_default}},
                   .keys_to_mail = {"eff_thres_pct", "absolute_thres_hours", "eff_target_pct"},
                   .waste_unit = resource == Resource::gpu ? "GPU-hours" : "CPU-hours",
                   .make = make_alert<LowEfficiency, resource, edition>};
    if (resource == Resource::gpu) kind.options.push_back({"gpu_mem_eff_pct", number});
    return kind;
}

}  // namespace

AlertKind low_gpu_efficiency() {
    return kind<Resource::gpu, Edition::current>();
}

AlertKind low_gpu_efficiencies() {
    return kind<Resource::gpu, Edition::older>();
}

AlertKind low_cpu_efficiency() {
    return kind<Resource::cpu, Edition::current>();
}

AlertKind low_cpu_efficiencies() {
    return kind<Resource::cpu, Edition::older>();
}

}  // namespace sluice
