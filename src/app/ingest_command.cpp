#include "app/ingest_command.hpp"

#include <csignal>
#include <ctime>

#include "app/argument_parser.hpp"
#include "app/progress_line.hpp"
#include "app/run_summary.hpp"
#include "base/output.hpp"
#include "engine/ingest.hpp"
#include "engine/rank.hpp"
#include "store/segment_reader.hpp"

namespace sluice {
namespace {

volatile std::sig_atomic_t was_signalled = 0;

void note_signal(int /*signal*/) {
    was_signalled = 1;
}

struct IngestLine {
    CommandLine common;
    IngestRequest request;
    std::string remove_before;
    bool verifies = false;
};

IngestLine parse(const std::vector<std::string>& arguments) {
    IngestLine line;
    ArgumentParser parser{"sluice ingest",
                          "Adds accounting history and reduced telemetry to a store, which --input then reads.", ""};
    parser.begin_group("The store");
    parser.add_text("--store", "DIR", line.request.folder, "Its folder, which is made if it is missing");
    parser.add_flag("--compress", line.request.deflates, "Deflate its segments, now and from now on");
    parser.add_flag("--reread", line.request.rereads, "Also read the files or times that it has already");
    parser.add_text("--remove-before", "TIME", line.remove_before,
                    "Remove the jobs that ended before then, and do not call sacct");
    parser.add_flag("--verify", line.verifies, "Only check every segment against its checksum");
    line.common = parse_job_options(parser, arguments, Task::ingest);
    if (line.common.help) return line;
    if (line.request.folder.empty()) fail_usage("name the store's folder with --store");
    const bool changes = line.request.deflates || line.request.rereads || !line.remove_before.empty() ||
                         !line.common.inputs.empty() || !line.common.telemetry.empty();
    if (line.verifies && changes) fail_usage("--verify changes nothing, so it goes with --store alone");
    if (!line.remove_before.empty() && line.common.inputs.empty() && !is_store(line.request.folder))
        fail_usage("{} is not a store, so there is nothing to remove", line.request.folder);
    line.request.fails_on_bad_records = line.common.fail_on_bad_records;
    line.request.should_stop = [] { return was_signalled != 0; };
    return line;
}

std::string describe(const std::string& folder, const Manifest& manifest, const Zone& zone) {
    std::uint64_t bytes = 0;
    TimeSpan span;
    for (const Segment& segment : manifest.segments) {
        bytes += static_cast<std::uint64_t>(segment.bytes);
        reduce(span.least, segment.first_start);
        raise(span.most, segment.reach.most);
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
    const auto read_details = [](const Job& job) {
        job.stored->summary();
        job.stored->telemetry();
    };
    ExitStatus status = ExitStatus::done;
    for (const Segment& segment : store.manifest().segments) {
        const std::string path = segment_path(folder, segment);
        status = std::max(status, run_logged(log, [&] {
                              reader.read(
                                  {path, path}, segment, [](std::uint64_t) {}, read_details);
                              return ExitStatus::done;
                          }));
    }
    if (status == ExitStatus::done) log.info(describe(folder, store.manifest(), zone) + ", and is whole");
    return status;
}

std::string describe(const IngestOutcome& outcome) {
    const ReadTotals& read = outcome.run.read;
    const std::int64_t added = outcome.manifest.rows() + outcome.removed_rows - outcome.rows_before;
    std::string text = fmt::format("{} read, {} rejected, {} added", count_of(read.records, "record"),
                                   read.rejected.count(), count_of(std::max<std::int64_t>(added, 0), "job"));
    const auto add = [&](std::int64_t count, std::string_view noun, std::string_view rest) {
        if (count > 0) text += fmt::format("; {} {}", count_of(count, noun), rest);
    };
    add(outcome.known_files, "file", "in the store already");
    add(outcome.watched_rows, "job", "got telemetry");
    add(outcome.removed_rows, "job", "removed");
    return text;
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
        line.request.remove_before = time_option("--remove-before", line.remove_before, setup.request.brief.zone());
        if (line.verifies) return;
        // A time that has not come yet must not count as fetched.
        std::int64_t& now = setup.request.brief.circumstances.now;
        now = std::min<std::int64_t>(now, std::time(nullptr));
        ProgressLine progress{line.common.progress};
        const Progress show = [&](std::uint64_t done, std::uint64_t total) { progress.show(done, total); };
        outcome = lead_ingest(link, setup.request, line.request, line.common.quiet ? Progress{} : show);
    });
    if (status != ExitStatus::done) return status;
    if (line.common.help) {
        replace_file("", *line.common.help);
        return ExitStatus::done;
    }
    if (line.verifies) return verify(line.request.folder, setup.request.brief.zone(), log);
    log_summary(outcome.run, line.common, setup, log);
    log.info(describe(outcome));
    log.info(describe(line.request.folder, outcome.manifest, setup.request.brief.zone()));
    return ExitStatus::done;
}

}  // namespace sluice
