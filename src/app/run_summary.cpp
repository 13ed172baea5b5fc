#include "app/run_summary.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/checks.hpp"

namespace sluice {
namespace {

constexpr std::size_t faults_shown = 5;

void log_faults(const Faults& faults, std::string_view prefix, bool verbose, Log& log) {
    const std::size_t shown = std::min(faults.first().size(), verbose ? Faults::most_kept : faults_shown);
    for (std::size_t i = 0; i < shown; ++i) log.warning(fmt::format("{}{}", prefix, located(faults.first()[i])));
    const std::int64_t more = faults.count() - static_cast<std::int64_t>(shown);
    if (more > 0)
        log.warning(fmt::format("and {} more like that{}", more, verbose ? "" : "; --verbose lists up to 100"));
}

std::string job_summary(const Outcome& outcome, const Request& request) {
    const JobTotals& jobs = outcome.jobs;
    std::string text = fmt::format("{} read, {} rejected, {} unmeasured", count_of(jobs.jobs, "job"),
                                   outcome.read.rejected.count(), jobs.unmeasured.total());
    if (jobs.unmeasured.total() > 0) text += fmt::format(" ({})", jobs.unmeasured.describe());
    if (jobs.unmeasured.total() > 0 && request.spec.task == Task::replay) text += ", summed over the weeks";
    const auto add = [&](std::int64_t count, std::string_view noun, std::string_view rest) {
        if (count > 0) text += fmt::format("; {} {}", count_of(count, noun), rest);
    };
    add(jobs.jobs - jobs.selected, "job", "outside the selection");
    // A live run fetches some jobs twice, the second time with their steps.
    if (!request.is_live()) add(outcome.read.records - jobs.jobs, "repeated record", "counted once");
    add(outcome.read.incomplete.count(), "record", "incomplete");
    add(jobs.nameless, "job", "without a user");
    add(outcome.read.stray_steps, "step", "without its job's line");
    add(outcome.read.continued_lines, "line", "taken to continue the last field of the line above");
    return text;
}

std::string telemetry_summary(const TelemetryTotals& totals) {
    std::vector<std::string> sources;
    if (totals.files > 0 || totals.server_nodes == 0) sources.push_back("in " + count_of(totals.files, "file"));
    if (totals.server_nodes > 0) sources.push_back("of " + count_of(totals.server_nodes, "node") + " from Prometheus");
    return fmt::format(
        "telemetry: {} {}, {} dropped as repeated or out of order, {} rejected; {} bytes read, {} bytes sent ({}:1)",
        count_of(totals.samples, "sample"), join(sources, " and "), totals.dropped_samples,
        count_of(totals.rejected.count(), "line"), totals.traffic.bytes_read, totals.traffic.bytes_sent,
        totals.traffic.bytes_read / std::max<std::uint64_t>(1, totals.traffic.bytes_sent));
}

void warn_of_stale_nodes(const std::vector<GpuRow>& gpus, const RunSpec& spec, Log& log) {
    if (!spec.selection.window || spec.task == Task::replay) return;
    std::map<std::string, Maybe> last_by_node;
    for (const GpuRow& gpu : gpus) keep_max(last_by_node[gpu.node], gpu.last_epoch);
    std::vector<std::string> stale;
    for (const auto& [node, last] : last_by_node) {
        if (last && last < spec.selection.window->start)
            stale.push_back(fmt::format("{} (at {})", node, spec.zone().iso(*last)));
    }
    if (!stale.empty())
        log.warning(
            fmt::format("the telemetry ends before the window on {}; restart the collector or logger", some_of(stale)));
}

// Where nothing is left, the message for that tells what the input has.
void warn_of_unmatched_places(const JobTotals& jobs, const Selection& selection, Log& log) {
    for (const auto& [key, names] : {std::pair{"cluster", selection.clusters}, {"partition", selection.partitions}}) {
        const auto seen = jobs.filtered_names.find(key);
        if (seen == jobs.filtered_names.end() || jobs.placed == 0) continue;
        const std::vector<std::string> known = comma_list(join(seen->second, ","));
        for (const std::string& name : names) {
            if (!is_listed(known, name) && !selection.partition_renamings.contains(name))
                log.warning(fmt::format("no job has the {} {}{}", key, excerpt(name), suggestion(name, known)));
        }
    }
}

void warn_of_unmatched_names(const JobTotals& jobs, const Filter& filter, Log& log) {
    for (const FilterKey& key : filter_keys()) {
        const auto seen = jobs.filtered_names.find(std::string{key.key});
        if (seen == jobs.filtered_names.end() || key.values == &Filter::states) continue;
        std::vector<std::string> known{seen->second.begin(), seen->second.end()};
        std::erase(known, "");
        for (const std::string& name : filter.*key.values) {
            const auto is_it = [&](const std::string& each) {
                return key.ignores_case ? equal_ignoring_case(each, name) : each == name;
            };
            if (std::ranges::any_of(known, is_it)) continue;
            std::string hint = suggestion_or_completion(name, known);
            if (hint.empty() && key.values == &Filter::gpu_models)
                hint = known.empty()
                           ? "; AllocTRES has no types unless AccountingStorageTRES names them, so use -r or --nodelist"
                           : "; there are " + some_of(known);
            log.warning(fmt::format("{}: no job has {}{}", key.long_option(), excerpt(name), hint));
        }
    }
}

}  // namespace

std::string located(const Fault& fault) {
    return fmt::format("{}, byte {}: {}", fault.file, fault.offset, fault.reason);
}

std::string size_text(std::uint64_t bytes) {
    const bool is_large = bytes >= 1'000'000'000;
    return fmt::format("{:.1f} {}", static_cast<double>(bytes) / (is_large ? 1e9 : 1e6), is_large ? "GB" : "MB");
}

std::string zone_warning(const ReadTotals& read) {
    if (read.in_other_zones.count() == 0) return "";
    const Fault& first = read.in_other_zones.first().front();
    return fmt::format(
        "the input holds {} in two time zones, each counted once: the times of {} are {}; name the zone of the dumps "
        "with --timezone, or save them with SLURM_TIME_FORMAT=%s",
        count_of(read.in_other_zones.count(), "job"), first.file, first.reason);
}

void log_summary(const Outcome& outcome, const CommandLine& line, const Setup& setup, Log& log) {
    Faults rejected = outcome.read.rejected;
    if (outcome.telemetry) rejected.merge(outcome.telemetry->rejected);
    if (line.fail_on_bad_records && rejected.count() > 0) {
        fail("{} ({} in all); mend the input, or leave out --fail-on-bad-records", located(rejected.first().front()),
             count_of(rejected.count(), "bad record"));
    }
    const bool verbose = line.verbose || setup.site.flag("verbose");
    log_faults(rejected, "skipped ", verbose, log);
    log_faults(outcome.read.incomplete, "", verbose, log);
    log_faults(outcome.jobs.damaged_summaries, "", verbose, log);
    log_faults(outcome.jobs.doubted, "", verbose, log);
    if (const std::string warning = zone_warning(outcome.read); !warning.empty()) log.warning(warning);
    for (const std::string& warning : outcome.warnings) log.warning(warning);
    if (!reviews(line.task)) warn_of_unmatched_names(outcome.jobs, setup.request.spec.selection.filter, log);
    if (!setup.request.is_live()) warn_of_unmatched_places(outcome.jobs, setup.request.spec.selection, log);
    for (const std::string& failure : outcome.failures) log.error(failure);
    if (line.task != Task::telemetry && line.task != Task::ingest && (verbose || !reviews(line.task)))
        log.info(job_summary(outcome, setup.request));
    if (!outcome.telemetry) return;
    for (const std::string& warning : outcome.telemetry->warnings) log.warning(warning);
    warn_of_stale_nodes(outcome.gpu_rows, setup.request.spec, log);
    log.info(telemetry_summary(*outcome.telemetry));
}

std::string why_no_jobs(const Outcome& outcome, const Request& request) {
    const JobTotals& jobs = outcome.jobs;
    if (jobs.selected > 0 || request.lacks_accounting) return "";
    if (jobs.jobs == 0 && outcome.read.stray_steps > 0)
        return "the input holds only steps, whose ids have a point as in 101.0; save JobID as text";
    const std::string filters = request.spec.selection.filter.describe();
    if (jobs.jobs == 0)
        return request.is_live() ? "sacct has none in the window" + (filters.empty() ? "" : " with " + filters)
                                 : "the input holds no job";
    if (jobs.doubted.count() > 0) return "the only records in the window are runaways or misplaced";
    if (jobs.placed > 0) return "no job has " + filters;
    if (jobs.in_window > 0)
        return "no job matches -M and -r; the input has, as cluster/partition: " + join(jobs.places, " ");

    const Zone& zone = request.spec.zone();
    const Window window = *request.spec.selection.window;
    const std::string span = fmt::format("the window ({} to {})", zone.iso(window.start), zone.iso(window.end));
    if (jobs.latest && *jobs.latest < window.start) {
        return fmt::format("the input ends at {}, before {}; see --now and --days", zone.iso(*jobs.latest), span);
    }
    if (jobs.earliest >= window.end)
        return fmt::format("the input begins at {}, after {}", zone.iso(*jobs.earliest), span);
    return "no job was eligible or running in " + span;
}

}  // namespace sluice
