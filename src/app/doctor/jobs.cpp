// What a trial run shows of the accounting: its columns, the use that Slurm gathers, and Jobstats' summaries.
#include "app/doctor/checks.hpp"
#include "app/run_summary.hpp"

namespace sluice {
namespace {

bool should_be_measured(const Row& row) {
    const auto state = parse_state(row.text(col::state));
    return (!state || state->phase == Phase::ended) && row[col::elapsed_s] >= least_sampled_s;
}

bool has_summary(const Row& row) {
    return row.source(col::cpu_source) == Source::summary || row.source(col::memory_source) == Source::summary ||
           row.source(col::gpu_source) == Source::summary;
}

struct JobTally {
    std::int64_t ended = 0, with_cpu = 0, with_memory = 0, with_summary = 0;
    std::int64_t gpu_ended = 0, with_gpu = 0, with_gpu_peak = 0;
    UnmeasuredCounts unmeasured;
    Maybe last_summary;
    std::map<std::string, std::set<std::string>> partitions_by_cluster;

    void add(const Row& row) {
        partitions_by_cluster[std::string{row.text(col::cluster)}].emplace(row.text(col::partition));
        if (!should_be_measured(row)) return;
        ++ended;
        if (row.reason(col::unmeasured_reason) != Unmeasured::none) unmeasured.add(row.reason(col::unmeasured_reason));
        if (row.reason(col::cpu_reason) != Unmeasured::none &&
            row.reason(col::cpu_reason) != row.reason(col::unmeasured_reason))
            unmeasured.add(row.reason(col::cpu_reason));
        with_cpu += row.source(col::cpu_source) ? 1 : 0;
        with_memory += row[col::memory_used_bytes] > 0 ? 1 : 0;
        with_summary += has_summary(row) ? 1 : 0;
        gpu_ended += row[col::gpus] > 0 ? 1 : 0;
        with_gpu += row[col::gpus] > 0 && row.source(col::gpu_source) ? 1 : 0;
        with_gpu_peak += row[col::gpus] > 0 && row.source(col::gpu_source) == Source::accounting ? 1 : 0;
        if (has_summary(row)) keep_max(last_summary, row[col::end]);
    }
};

void check_warnings(const Outcome& outcome, const Setup& setup, const Checker& checker) {
    const bool is_configured = !setup.site.file().empty();
    for (const std::string& warning : outcome.warnings) {
        // The engine gives a missing column both as a warning and as the reason for an empty finding.
        const auto is_explained = [&](const Finding& finding) {
            return warning.starts_with(finding.name()) && warning.ends_with(finding.why_empty);
        };
        if (std::any_of(outcome.findings.begin(), outcome.findings.end(), is_explained)) {
            checker.warn_or_fail(is_configured, warning,
                                 "add that column to sacct -o; docs/accounting.md has the full list");
        } else {
            checker.warn(warning, "check the options and keys of that source; see docs/sources.md");
        }
    }
    for (const std::string& failure : outcome.failures) checker.fail(failure, "check that server; see docs/sources.md");
}

// A misspelt name gives an empty report every day, and no error.
void check_places(const JobTally& tally, const Setup& setup, const Checker& checker) {
    const Selection& selection = setup.request.spec.selection;
    const std::string remedy = "check the name against sacct's, after partition-renamings; or raise --days";
    for (const AlertSection& alert : setup.request.spec.alerts) {
        const std::string cluster = alert.section.text("cluster");
        if (cluster.empty() || !selection.partitions.empty() || tally.partitions_by_cluster.contains("")) continue;
        if (!selection.clusters.empty() && !is_listed(selection.clusters, cluster)) continue;
        const auto seen = tally.partitions_by_cluster.find(cluster);
        if (seen == tally.partitions_by_cluster.end()) {
            checker.warn(fmt::format("a section is for cluster {}, which has no job", cluster), remedy);
            continue;
        }
        for (const std::string& partition : alert.section.list("partitions")) {
            if (partition != "*" && !seen->second.contains(partition) && !seen->second.contains(""))
                checker.warn(fmt::format("a section is for {}/{}, which has no job", cluster, partition), remedy);
        }
    }
}

void check_usage(const JobTally& tally, const Setup& setup, const Checker& checker) {
    const auto judge = [&](std::string_view measure, std::int64_t have, std::int64_t of, bool is_needed,
                           const std::string& remedy) {
        const std::string message = fmt::format("{} is known for {} of {}", measure, have, count_of(of, "ended job"));
        if (2 * have >= of) return checker.ok(message);
        checker.warn_or_fail(have == 0 && is_needed, message, remedy);
    };
    const auto is_needed = [&](std::string_view needs) {
        const auto& alerts = setup.request.spec.alerts;
        return std::any_of(alerts.begin(), alerts.end(), [&](const AlertSection& alert) {
            return !alert.section.name().empty() && alert.kind().needs == needs;
        });
    };
    std::string gather = "set JobAcctGatherType=jobacct_gather/cgroup in slurm.conf";
    if (!setup.request.is_live()) gather += ", and save the jobs without -X, with TotalCPU, MaxRSS and TRESUsageInTot";
    const bool has_nothing = tally.with_cpu + tally.with_memory + tally.with_gpu == 0;
    judge("CPU use", tally.with_cpu, tally.ended, has_nothing || is_needed(needs_cpu_use), gather);
    judge("memory use", tally.with_memory, tally.ended, has_nothing || is_needed(needs_memory_use), gather);
    if (tally.gpu_ended == 0) return;
    if (2 * tally.with_gpu_peak > tally.with_gpu && 2 * tally.with_gpu >= tally.gpu_ended) {
        return checker.warn(
            fmt::format("only the peak of GPU use is known for {} of {}", tally.with_gpu_peak,
                        count_of(tally.gpu_ended, "ended job")),
            "for the mean, give --telemetry or install Jobstats; docs/gpus.md says what a peak can show");
    }
    judge("GPU use", tally.with_gpu, tally.gpu_ended, is_needed(needs_gpu_use),
          "give --telemetry, install Jobstats, or let Slurm gather gres/gpuutil with AutoDetect in gres.conf");
}

// The lack of any figure is the subject of `check_usage`.
void check_evidence(const JobTally& tally, const Checker& checker) {
    bool is_sound = true;
    for (const Unmeasured reason : tally.unmeasured.reasons()) {
        const UnmeasuredText& text = text_of(reason);
        if (reason == Unmeasured::no_data || reason == Unmeasured::misplaced || text.remedy.empty()) continue;
        // A failed node or a brief job makes a few of these on any site.
        if (!text.is_site_fault && 10 * tally.unmeasured[reason] < tally.ended) continue;
        is_sound = false;
        checker.warn_or_fail(text.is_site_fault,
                             fmt::format("{} of {} unmeasured ({}): {}", tally.unmeasured[reason],
                                         count_of(tally.ended, "ended job"), text.word, text.cause),
                             std::string{text.remedy});
    }
    if (is_sound) checker.ok("no fault of the site leaves jobs unmeasured");
}

void check_summaries(Outcome& outcome, const JobTally& tally, const Setup& setup, const Checker& checker) {
    constexpr std::int64_t telling_jobs = 10;
    const std::string remedy = "check Jobstats' slurmctld epilog and its log, and that sacct shows AdminComment";
    const Faults& damaged = outcome.jobs.damaged_summaries;
    if (damaged.count() > 0) {
        checker.warn_or_fail(
            tally.with_summary == 0,
            fmt::format("{} damaged, the first at {}", damaged.count(), located(damaged.first().front())),
            "save AdminComment whole, with sacct -P and no width; else " + remedy);
    }
    if (tally.with_summary == 0) {
        if (setup.request.database) return checker.fail("no ended job has a summary in Jobstats' database", remedy);
        if (damaged.count() == 0) checker.skip("no ended job has a Jobstats summary; sluice can do without");
        return;
    }
    std::int64_t since = 0;
    outcome.job_rows.for_each([&](const Row& row) {
        if (tally.last_summary && should_be_measured(row) && row[col::end] > *tally.last_summary + hour_s) ++since;
    });
    const std::string share =
        fmt::format("{} of {} with a summary", tally.with_summary, count_of(tally.ended, "ended job"));
    if (since < telling_jobs) return checker.ok(share);
    checker.warn(fmt::format("{}, but none since {}", share, setup.request.spec.zone().iso(*tally.last_summary)),
                 remedy);
}

}  // namespace

void check_rejected(const Faults& rejected, const CommandLine& line, const Checker& checker) {
    if (rejected.count() == 0) return;
    checker.warn_or_fail(
        line.fail_on_bad_records,
        fmt::format("{}, the first at {}", count_of(rejected.count(), "bad record"), located(rejected.first().front())),
        "mend what writes that file; a run skips such records, and lists more with --verbose");
}

void check_jobs(Outcome& outcome, const CommandLine& line, const Setup& setup, std::vector<Check>& checks) {
    const Checker checker{checks, "accounting"};
    JobTally tally;
    outcome.job_rows.for_each([&](const Row& row) { tally.add(row); });
    if (const std::string why = why_no_jobs(outcome, setup.request); !why.empty()) {
        checker.warn("no jobs: " + why,
                     "check the window, -M and -r; under PrivateData, sacct shows all jobs only to an operator");
    } else {
        checker.ok(count_of(outcome.jobs.selected, "job") + " read");
        check_places(tally, setup, checker);
    }
    check_rejected(outcome.read.rejected, line, checker);
    check_warnings(outcome, setup, checker);
    if (const Faults& doubted = outcome.jobs.doubted; doubted.count() > 0) {
        checker.fail(fmt::format("{} may not be real", count_of(doubted.count(), "record")),
                     located(doubted.first().front()));
    }
    if (const std::string warning = zone_warning(outcome.read); !warning.empty())
        checker.fail(warning, "read each dump in the zone in which it was written");
    if (tally.ended == 0) {
        for (const char* name : {"usage", "evidence", "summaries"})
            Checker{checks, name}.skip("no job of a minute or more has ended");
        return;
    }
    check_usage(tally, setup, {checks, "usage"});
    check_evidence(tally, {checks, "evidence"});
    check_summaries(outcome, tally, setup, {checks, "summaries"});
}

}  // namespace sluice
