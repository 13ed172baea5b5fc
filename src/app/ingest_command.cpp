#include "app/ingest_command.hpp"

#include <atomic>
#include <csignal>
#include <ctime>

#include "app/argument_parser.hpp"
#include "app/console.hpp"
#include "app/hosts.hpp"
#include "app/run_summary.hpp"
#include "base/output.hpp"
#include "engine/ingest/ingest.hpp"
#include "ranks/rank.hpp"
#include "store/segment_reader.hpp"

namespace sluice {
namespace {

// The handler may run on any thread.
std::atomic<bool> was_signalled = false;

void note_signal(int /*signal*/) {
    was_signalled = true;
}

struct IngestLine {
    CommandLine common;
    IngestRequest request;
    std::string remove_before;
    bool verifies = false;
    bool is_dry_run = false;
};

using GivenOptions = std::initializer_list<std::pair<std::string_view, bool>>;

void refuse(std::string_view why, GivenOptions options) {
    for (const auto& [name, is_given] : options) {
        if (is_given) fail_usage("{}; leave out {}", why, name);
    }
}

// An option that was meant to narrow a removal must never be ignored.
void check_removal(const IngestLine& line, const std::vector<std::string>& arguments) {
    const CommandLine& common = line.common;
    const bool has_input = !common.inputs.empty();
    const bool has_logs = !common.telemetry.empty();
    if (is_listed(arguments, "") || (!common.clusters.empty() && comma_list(common.clusters).empty()))
        fail_usage("an option has an empty value, and an empty -M would remove the jobs of every cluster");
    refuse("--remove-before takes all that is older, whatever the window",
           {{"-S", !common.start.empty()}, {"-E", !common.end.empty()}, {"-d", common.days.has_value()}});
    refuse("--remove-before has nothing to read for that option",
           {{"--timezone", !has_input && !common.timezone.empty()},
            {"--node", !has_logs && !common.node.empty()},
            {"--reread", !has_input && !has_logs && line.request.rereads},
            {"--fail-on-bad-records", !has_input && !has_logs && common.fail_on_bad_records}});
    if (line.is_dry_run) {
        refuse("--dry-run only shows what would be removed",
               {{"--input", has_input}, {"--telemetry", has_logs}, {"--compress", line.request.deflates}});
    }
    if (!has_input && !is_store(line.request.folder))
        fail_usage("{} is not a store, so there is nothing to remove", line.request.folder);
}

Removal removal_of(const IngestLine& line, const RunSpec& spec) {
    const std::int64_t before = *time_option("--remove-before", line.remove_before, spec.zone(), spec.context.now);
    if (before > spec.context.now) {
        fail_usage("--remove-before {} lies in the future; give a time up to {}", line.remove_before,
                   spec.zone().iso(spec.context.now));
    }
    return {before, spec.selection.clusters};
}

IngestLine parse(const std::vector<std::string>& arguments) {
    IngestLine line;
    ArgumentParser parser{"sluice ingest",
                          "Adds accounting history and reduced telemetry to a store, which --input then reads.", ""};
    parser.begin_group("The store");
    parser.add_text("--store", "DIR", line.request.folder, "Its folder, which is made if it is missing");
    parser.add_flag("--compress", line.request.deflates, "Deflate its segments, now and from now on");
    parser.add_flag("--reread", line.request.rereads,
                    "Read again what it has already, and correct its zone and telemetry");
    parser.add_text("--remove-before", "TIME", line.remove_before,
                    "Remove the jobs of -M that ended before then, and do not call sacct");
    parser.add_flag("--dry-run", line.is_dry_run, "Only show what --remove-before would remove");
    parser.add_flag("--verify", line.verifies, "Only check its files against their checksums");
    line.common = parse_job_options(parser, arguments, Task::ingest);
    if (line.common.help) return line;
    if (line.request.folder.empty()) fail_usage("name the store's folder with --store");
    const bool changes = line.request.deflates || line.request.rereads || !line.remove_before.empty() ||
                         !line.common.inputs.empty() || !line.common.telemetry.empty();
    if (line.verifies && changes) fail_usage("--verify changes nothing, so it goes with --store alone");
    if (line.is_dry_run && line.remove_before.empty()) fail_usage("--dry-run goes with --remove-before");
    if (!line.remove_before.empty()) check_removal(line, arguments);
    line.request.fails_on_bad_records = line.common.fail_on_bad_records;
    line.request.should_stop = [] { return was_signalled.load(); };
    return line;
}

std::string describe(const std::string& folder, const Manifest& manifest, const Zone& zone) {
    std::uint64_t bytes = 0;
    TimeSpan span;
    for (const Segment& segment : manifest.segments) {
        bytes += static_cast<std::uint64_t>(segment.bytes);
        keep_min(span.least, segment.first_start);
        keep_max(span.most, segment.reach.most);
    }
    const std::string times =
        span.least && span.most ? fmt::format(" from {} to {}", zone.iso(*span.least), zone.iso(*span.most)) : "";
    return fmt::format("{} holds {}{}, in {} of {}", folder, count_of(manifest.rows(), "job"), times,
                       count_of(std::ssize(manifest.segments), "segment"), size_text(bytes));
}

// One damaged segment does not hide the next.
ExitStatus verify(const std::string& folder, const Zone& zone, Log& log) {
    std::signal(SIGTERM, SIG_DFL);
    if (!is_store(folder)) fail("{} is not a store: it has no {}", folder, manifest_name);
    const StoreSnapshot store{folder};
    SegmentReader reader;
    ExitStatus status = ExitStatus::done;
    for (const Segment& segment : store.manifest().segments) {
        const std::string path = segment_path(folder, segment);
        status = std::max(status, run_logged(log, [&] {
                              reader.verify({path, path}, segment);
                              return ExitStatus::done;
                          }));
    }
    status = std::max(status, run_logged(log, [&] {
                          read_inventory_of(folder);
                          return ExitStatus::done;
                      }));
    if (status == ExitStatus::done) log.info(describe(folder, store.manifest(), zone) + ", and is whole");
    return status;
}

// A line for each cluster.
std::vector<std::string> describe(const RemovalSurvey& survey, std::string_view verb, const Zone& zone) {
    std::vector<std::string> lines;
    lines.reserve(survey.by_cluster.size());
    for (const auto& [cluster, jobs] : survey.by_cluster) {
        lines.push_back(fmt::format("{} {}{} from {} to {}", verb, count_of(jobs.count, "job"),
                                    cluster.empty() ? "" : " of cluster " + printable(cluster),
                                    zone.iso(*jobs.span.least), zone.iso(*jobs.span.most)));
    }
    if (lines.empty()) lines.push_back(fmt::format("{} no job", verb));
    return lines;
}

ExitStatus preview_removal(const IngestRequest& request, const Zone& zone, Log& log) {
    std::signal(SIGTERM, SIG_DFL);
    const StoreSnapshot store{request.folder};
    const RemovalSurvey survey =
        survey_removal(request.folder, store.manifest(), request.removal.value(), [](std::uint64_t) {});
    for (const std::string& warning : survey.warnings) log.warning(warning);
    if (std::any_of(survey.segments.begin(), survey.segments.end(),
                    [](const Segment& each) { return !each.is_settled; }))
        log.warning("the last ingest has not ended, so a job may be counted more than once");
    print(join(describe(survey, "would remove", zone), "\n") + "\n");
    return ExitStatus::done;
}

std::string describe(const IngestOutcome& outcome) {
    const ReadTotals& read = outcome.run.read;
    std::int64_t removed = 0;
    for (const auto& [cluster, jobs] : outcome.removed.by_cluster) removed += jobs.count;
    const std::int64_t added = outcome.manifest.rows() + removed - outcome.rows_before;
    std::string text = fmt::format("{} read, {} rejected, {} added", count_of(read.records, "record"),
                                   read.rejected.count(), count_of(std::max<std::int64_t>(added, 0), "job"));
    const auto add = [&](std::int64_t count, std::string_view noun, std::string_view rest) {
        if (count > 0) text += fmt::format("; {} {}", count_of(count, noun), rest);
    };
    add(outcome.known_files, "file", "in the store already");
    add(outcome.rows_with_new_telemetry, "job", "got telemetry");
    add(outcome.rezoned.rows, "job", "moved to the zone of --timezone");
    add(outcome.redated.rows, "job", "had day and month exchanged");
    add(removed, "job", "removed");
    return text;
}

void log_outcome(const IngestOutcome& outcome, const IngestLine& line, const Setup& setup, Log& log) {
    const Zone& zone = setup.request.spec.zone();
    log_summary(outcome.run, line.common, setup, log);
    for (const std::string& warning : outcome.removed.warnings) log.warning(warning);
    const std::int64_t dropped = outcome.rezoned.rows_with_telemetry + outcome.redated.rows_with_telemetry;
    if (dropped > 0 && !outcome.run.telemetry) {
        log.warning(
            fmt::format("the telemetry of {} was joined on the wrong times and is dropped; ingest the logs again",
                        count_of(dropped, "job")));
    }
    for (const std::string& notice : outcome.notices) log.info(notice);
    log.info(describe(outcome));
    if (line.request.removal) {
        for (const std::string& text : describe(outcome.removed, "removed", zone)) log.info(text);
    }
    log.info(describe(line.request.folder, outcome.manifest, zone));
}

}  // namespace

ExitStatus run_ingest(const std::vector<std::string>& arguments, Log& log) {
    // On every rank, since mpirun hands these on. Rank 0 decides when all stop.
    std::signal(SIGUSR1, note_signal);
    std::signal(SIGTERM, note_signal);
    // A limit on the size of files is then an error like a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
    const auto communicator = start_rank(log, [&] { return parse(arguments).common.timeout_s; });
    if (communicator->rank() != 0) return run_rank(*communicator, log, serve_as_host);

    IngestLine line;
    Setup setup;
    IngestOutcome outcome;
    const ExitStatus status = run_rank(*communicator, log, [&](Link& link) {
        line = parse(arguments);
        if (line.common.help) return;
        log.set_level(line.common.log_level());
        setup = make_setup(line.common, Zone::local(), std::time(nullptr), log);
        if (line.verifies) return;
        // A time that has not come yet must not count as fetched.
        std::int64_t& now = setup.request.spec.context.now;
        now = std::min<std::int64_t>(now, std::time(nullptr));
        if (!line.remove_before.empty()) line.request.removal = removal_of(line, setup.request.spec);
        if (line.is_dry_run) return;
        if (line.request.removal && line.common.telemetry.empty()) setup.request.telemetry.server.reset();
        ProgressLine progress{line.common};
        lead_hosts(link, line.common, setup.request, log, [&](Link& hosts) {
            outcome = lead_ingest(hosts, setup.request, line.request, progress.callback());
        });
    });
    if (status != ExitStatus::done) return status;
    if (line.common.help) {
        print(*line.common.help);
        return ExitStatus::done;
    }
    if (line.verifies) return verify(line.request.folder, setup.request.spec.zone(), log);
    if (line.is_dry_run) return preview_removal(line.request, setup.request.spec.zone(), log);
    log_outcome(outcome, line, setup, log);
    return outcome.run.failures.empty() ? ExitStatus::done : ExitStatus::failed;
}

}  // namespace sluice
