// The heaviest users of GPUs or CPU cores, if they kept them busy too little of the time.
#include <fmt/format.h>

#include <algorithm>

#include "alerts/kind.hpp"
#include "alerts/low_efficiency_wording.hpp"
#include "base/text.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

// The manual page of late 2024 has other defaults, a stricter test of hours and other columns.
enum class Edition { current, older };

class LowEfficiency final : public Alert {
public:
    LowEfficiency(const AlertSetup& setup, Resource resource, Edition edition)
        : Alert{setup}, is_gpu_{resource == Resource::gpu}, is_older_{edition == Edition::older} {
        const ResourceUse use = terms().use_of(resource);
        const bool minds_memory = section().has("gpu_mem_eff_pct");
        // As in JDS, include_running_jobs does not apply here.
        const Expr is_measured = !col::is_still_open && (minds_memory ? col::listed_gpus > 0 : !use.reason);
        const auto has_units = [&](const Expr& condition) {
            const std::string units = is_gpu_ ? "GPUs" : "cores";
            return bounding(Reach::kind, that("it had " + units, "it had no " + units, condition));
        };
        allocated_s_ = sum(use.units * counted_s());
        where(scope().length_test(counted_s()));
        if (!section().flag("report_excluded_users")) where(scope().user_test());
        if (is_gpu_) where(has_units(col::gpus > 0 || !is_known(col::gpus) || col::has_gpu_share));
        where(has_units(use.units > 0 || is_measured));
        needs(unless(is_measured, use.reason));
        if (section().flag("skip_idle_jobs"))
            where(that("it was not wholly idle (skip_idle_jobs)", "it was wholly idle, and skip_idle_jobs is set",
                       use.whole_used_ms > 0));
        where(at_most("percent of GPU memory used", col::gpu_memory_permille / 10, limit("gpu_mem_eff_pct")));
        counts_in_group();
        measured_ = declare_sums(use);
        interactive_ = sum(col::is_interactive);
        partitions_ = names(col::partition);

        branch([&] {
            where(that("no mail may rest on it", !is_trusted(use)));
            doubtful_ = declare_sums(use);
        });
        if (!needs_letters()) return;
        branch([&] {
            where(that("mail may rest on it", is_trusted(use)));
            mailed_partitions_ = names(col::partition);
            const Expr held_ms = use.measured_units * counted_s() * 1000;
            most_unused_ = top(1, {held_ms - use.used_ms});
            jobs_ = list_for_letters({0, {use.used_ms, held_ms, use.is_bound}});
        });
    }

    GroupList finalists(const GroupList& groups) const override {
        if (!jobs_) return {};
        return passing(groups, [&](const Group& user) {
            const Tally tally = Tally{user, measured_}.without({user, doubtful_});
            return tally.jobs > 0 && real_of(tally.pct()) <= section().number("eff_thres_pct");
        });
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        const Wide pool_s = total_of(groups, allocated_s_);
        finding.table.columns = efficiency_columns(is_gpu_, is_older_);
        std::int64_t rank = 0;
        std::int64_t hidden = 0;
        const auto is_measured = [&](const Group& user) { return user[measured_.jobs] > 0; };
        for (const Group& user : ranked(passing(groups, is_measured), measured_.total_s)) {
            const Standing standing{user, ++rank, std::ssize(groups),
                                    round_even(ratio(100 * user[allocated_s_], pool_s))};
            const Tally tally{user, measured_};
            const Checks checks = checks_of(user.key());
            if (!is_among_top(user.key(), rank)) {
                hidden += section().has("eff_thres_pct") && meets_thresholds(standing, tally) ? 1 : 0;
                continue;
            }
            if (!checks.that("the user had such hours", "the user had no such hours", user[allocated_s_] != 0))
                continue;
            const bool flagged = meets_thresholds(standing, tally, checks);
            checks.that("eff_thres_pct is set; without it the report only ranks",
                        "eff_thres_pct is not set, so the report only ranks", section().has("eff_thres_pct"));
            if (flagged || section().flag("show_all_users"))
                finding.table.rows.push_back(row(standing, tally, flagged));
            if (flagged && !scope().excludes(user.key()))
                add_letter(standing, tally.without({user, doubtful_}), finding);
        }
        note_hidden(hidden, finding);
        add_notes(groups, std::min(rank, round_even(number("num_top_users"))), finding);
        if (is_older_) finding.table = finding.table.without({"emails"});
    }

private:
    struct Sums {
        Sum used_ms, total_s, jobs, cores, bounded_jobs;
    };

    // Over some of a user's jobs.
    struct Tally {
        Wide used_ms, total_s, cores;
        std::int64_t jobs, bounded_jobs;

        Tally(const Group& user, const Sums& of)
            : used_ms{user[of.used_ms]},
              total_s{user[of.total_s]},
              cores{user[of.cores]},
              jobs{user.count(of.jobs)},
              bounded_jobs{user.count(of.bounded_jobs)} {}

        Tally without(Tally part) const {
            part.used_ms = used_ms - part.used_ms;
            part.total_s = total_s - part.total_s;
            part.cores = cores - part.cores;
            part.jobs = jobs - part.jobs;
            part.bounded_jobs = bounded_jobs - part.bounded_jobs;
            return part;
        }
        std::int64_t hours() const { return round_even(ratio(total_s, 3600)); }
        std::int64_t pct() const { return round_even(ratio(used_ms, 10 * total_s)); }
        Cell efficiency() const { return {pct(), fmt::format("{}{}", bounded_jobs > 0 ? "<=" : "", pct())}; }
    };

    struct Standing {
        const Group& user;
        std::int64_t rank;
        std::int64_t users;
        std::int64_t proportion_pct;
    };

    Sums declare_sums(const ResourceUse& use) {
        return {sum(use.used_ms), sum(use.measured_units * counted_s()), sum(1), sum(col::cores), sum(use.is_bound)};
    }

    // On the rounded figures, so that the table shows why. A threshold that is not set does not apply.
    bool meets_thresholds(const Standing& standing, const Tally& tally, Checks checks = Checks{}) const {
        const double user_hours = real_of(tally.hours());
        const auto least_hours = section().number("absolute_thres_hours");
        return tally.jobs > 0 &&
               checks.at_most("efficiency", real_of(tally.pct()), "eff_thres_pct", section().number("eff_thres_pct")) &&
               checks.at_least("percent of all hours", real_of(standing.proportion_pct), "proportion_thres_pct",
                               section().number("proportion_thres_pct")) &&
               (is_older_ ? checks.above("hours", user_hours, "absolute_thres_hours", least_hours)
                          : checks.at_least("hours", user_hours, "absolute_thres_hours", least_hours));
    }

    std::vector<Cell> row(const Standing& standing, const Tally& tally, bool flagged) const {
        const Group& user = standing.user;
        const bool has_threshold = section().has("eff_thres_pct");
        return {{standing.rank},
                {standing.user.key()},
                section().has("cluster") ? Cell{section().text("cluster")} : Cell{{}, "all"},
                {join(user[partitions_], ",")},
                {tally.hours()},
                {standing.proportion_pct},
                tally.efficiency(),
                {tally.bounded_jobs > 0},
                {tally.jobs},
                {user.count(interactive_)},
                {round_to(ratio(tally.cores, tally.jobs), 1)},
                {round_to(ratio(tally.total_s, user[allocated_s_]), 2)},
                {flagged && has_threshold},
                {}};
    }

    void add_letter(const Standing& standing, const Tally& tally, Finding& finding) const {
        if (!section().has("eff_thres_pct")) return;
        if (meets_thresholds(standing, tally)) {
            if (needs_letters()) finding.letters.push_back(letter(standing, tally));
        } else {
            finding.notes.push_back(
                fmt::format("{} is not mailed: that would rest on peaks of jobs with several GPUs "
                            "(see trust-multi-gpu-peaks).",
                            standing.user.key()));
        }
    }

    Letter letter(const Standing& standing, const Tally& tally) const {
        using enum Column::Kind;
        const Group& user = standing.user;
        const std::string partitions = join(user[mailed_partitions_], ",");
        const std::string rank = fmt::format("{}/{}", standing.rank, standing.users);
        const Cell pct = tally.efficiency();
        const KeptJob& worst = user[most_unused_].front();
        Table table{{{"", "User"},
                     {"", "Partition(s)"},
                     {"", "Jobs", integer},
                     {"", unit_ + "-Hours", integer},
                     {"", unit_ + "-Rank"},
                     {"", "Efficiency"},
                     {"", "AvgCores", is_gpu_ ? hidden : text}},
                    {{{standing.user.key()},
                      {partitions},
                      {tally.jobs},
                      {tally.hours()},
                      {rank},
                      {pct.shown + "%"},
                      {short_decimal(ratio(tally.cores, tally.jobs))}}}};

        Letter letter = letter_to(standing.user.key(), partitions, table);
        letter.tags["EFFICIENCY"] = pct.shown + "%";
        letter.tags["TARGET"] = section().text("eff_target_pct") + "%";
        letter.tags["RANK"] = rank_phrase(standing.rank);
        letter.tags["JOBID"] = worst.id;
        letter.tags["JOBSTATS"] = command_tag("jobstats", letter.tags["JOBID"]);
        letter.tags["DIAGNOSIS"] = worst.diagnosis;
        letter.wasted_hours = ratio(1000 * tally.total_s - tally.used_ms, 3'600'000);
        copy_keys(letter, {{"GPU-MEM-PCT", "gpu_mem_eff_pct"}});
        letter.log_rows = {{{"Partition(s)", partitions},
                            {unit_ + "-Hours", fmt::to_string(tally.hours())},
                            {unit_ + "-Rank", rank},
                            {"Efficiency", text_of({pct.value})},
                            {"Jobs", fmt::to_string(tally.jobs)}}};
        if (needs_remarks()) letter.remark = efficiency_remark(is_gpu_, section());
        advise_on({user}, jobs_, letter);
        return letter;
    }

    void add_notes(const GroupList& groups, std::int64_t users, Finding& finding) const {
        if (total_of(groups, measured_.bounded_jobs) > 0) {
            finding.notes.emplace_back(upper_bound_note);
        }
        if (users > 0) finding.why_empty = fmt::format("none of the {} heaviest users meets the thresholds", users);
    }

    bool is_gpu_;
    bool is_older_;
    std::string unit_ = is_gpu_ ? "GPU" : "CPU";
    Sum allocated_s_, interactive_;
    Sums measured_, doubtful_;
    NameSet partitions_, mailed_partitions_;
    Top most_unused_;
    std::optional<JobList> jobs_;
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
                   .options = {{"eff_thres_pct", number, "", "", resource == Resource::gpu ? "25" : "60"},
                               {"absolute_thres_hours", number},
                               {"eff_target_pct", number},
                               {"proportion_thres_pct", number, "0"},
                               {"num_top_users", count, "15"},
                               {"show_all_users", flag, "false"},
                               {"skip_idle_jobs", flag, by_default},
                               {"report_excluded_users", flag, by_default}},
                   .keys_to_mail = {"eff_thres_pct", "absolute_thres_hours", "eff_target_pct"},
                   .is_about_gpu_jobs = resource == Resource::gpu,
                   .wasted = resource == Resource::gpu ? Wasted::gpu : Wasted::cpu,
                   .waste_unit = resource == Resource::gpu ? "GPU-hours" : "CPU-hours",
                   .tags = {{"EFFICIENCY,TARGET,RANK,JOBID,JOBSTATS,SBATCH-FIT"}, {"GPU-MEM-PCT", "gpu_mem_eff_pct"}},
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
