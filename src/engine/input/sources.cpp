#include "engine/input/sources.hpp"

#include <algorithm>

#include "accounting/job_visibility.hpp"
#include "accounting/sacct.hpp"
#include "base/error.hpp"
#include "engine/input/interest.hpp"
#include "engine/input/job_reader.hpp"
#include "engine/input/sacct_repeats.hpp"
#include "jobstats/metrics.hpp"

namespace sluice {
namespace {

// The jobs' own lines, with sacct's answers for the slices of the window end to end.
struct Allocations {
    File file;
    std::vector<std::uint64_t> slice_ends;

    std::size_t slice_of(const Job& job) const {
        return static_cast<std::size_t>(std::upper_bound(slice_ends.begin(), slice_ends.end(), job.offset) -
                                        slice_ends.begin());
    }
};

Allocations fetch_allocations(Sacct& sacct, const Selection& selection, const std::vector<std::string>& options) {
    std::optional<File> joined;
    std::vector<std::uint64_t> slice_ends;
    sacct.jobs_in(*selection.window, selection.clusters, options, [&](const Window& /*slice*/, File jobs) {
        if (joined) {
            joined->append(jobs);
        } else {
            joined = std::move(jobs);
        }
        slice_ends.push_back(joined->size());
    });
    return {joined ? std::move(*joined) : File::temporary(), std::move(slice_ends)};
}

}  // namespace

void warn_of_unseen(const std::vector<std::string>& named, const std::set<std::string, std::less<>>& seen,
                    std::string_view kind, std::vector<std::string>& warnings) {
    for (const std::string& name : named) {
        if (seen.contains(name)) continue;
        warnings.push_back(fmt::format(
            "sacct has no job in the window for {} {}; an unknown name gives the same, so check it", kind, name));
    }
}

std::map<JobKey, StoredSummary> fetch_stored_summaries(const Request& request, Maybe since, const Tick& tick,
                                                       std::span<const std::int64_t> numbers) {
    if (!request.database) return {};
    // A day early, since the database's clock may be in another zone.
    const std::string time = since ? request.spec.zone().format(*since - day_s, "%Y-%m-%d %H:%M:%S") : "";
    return read_summary_table(*request.database, time, request.spec.selection.clusters, tick, numbers);
}

AccountingInputs Sources::call_sacct(bool has_telemetry) {
    const Selection& selection = request_.spec.selection;
    Sacct sacct{request_.sacct_timeout_s, tick_};
    // Every researcher's `sluice me` would otherwise fetch the whole site. Like `sluice JOBID`, it does without.
    const bool is_own_week = request_.spec.task == Task::me && request_.telemetry.paths.empty();
    const bool needs_neighbours = (has_telemetry && !is_own_week) || request_.spec.needs_energy;
    Allocations jobs = fetch_allocations(
        sacct, selection,
        needs_neighbours ? std::vector<std::string>{} : narrowing_options(selection, request_.spec.context.now));

    SacctRepeats repeats{{.by_raw_id = true, .by_submit = !is_listed(sacct.lacking_fields(), "Submit")}};
    Interest interest{request_.spec, false};
    JobNumbers need_steps;
    std::set<std::string, std::less<>> clusters;
    std::set<std::string, std::less<>> partitions;
    // Users review their own jobs, so that costs slurmdbd no further question.
    std::optional<JobVisibility> visibility;
    if (!reviews(request_.spec.task)) visibility.emplace(request_.sacct_timeout_s, tick_);
    for_each_job(jobs.file, tick_, [&](const Job& job) {
        repeats.add(job, jobs.slice_of(job));
        if (visibility) visibility->add(job);
        if (!clusters.contains(job.cluster)) clusters.emplace(job.cluster);
        if (!partitions.contains(job.partition)) partitions.emplace(job.partition);
        if (job.state.phase == Phase::ended && !external.stored_for(job) && interest.wants(job)) {
            need_steps[std::string{job.cluster}].insert(*job.slurm_number());
        }
    });
    if (visibility && visibility->hides_jobs()) {
        hidden_jobs = visibility->description();
        warnings.push_back(fmt::format("{}; {}", hidden_jobs, visibility->remedy()));
    }
    if (selection.filter.is_empty()) {
        warn_of_unseen(selection.clusters, clusters, "cluster", warnings);
        warn_of_unseen(selection.partitions, partitions, "partition", warnings);
    }

    File with_steps = sacct.jobs_numbered(need_steps, true);
    for_each_job(with_steps, tick_, [&](const Job& job) { repeats.add(job, jobs.slice_ends.size()); });
    warnings.insert(warnings.end(), sacct.warnings().begin(), sacct.warnings().end());
    AccountingInputs inputs;
    inputs.files = {resolver_.adopt(std::move(jobs.file), "sacct's output"),
                    resolver_.adopt(std::move(with_steps), "sacct's output with steps")};
    repeats.mark_in(inputs);
    return inputs;
}

AccountingInputs Sources::call_sacct_by_id() {
    // What fits in a query with room to spare.
    constexpr std::size_t most_numbers = 10'000;
    const Selection& selection = request_.spec.selection;
    const bool takes_all = request_.names_clusters && selection.clusters.empty();
    Sacct sacct{request_.sacct_timeout_s, tick_};
    File jobs =
        sacct.jobs_with_ids(selection.filter.jobs, takes_all ? std::vector<std::string>{"all"} : selection.clusters);
    warnings.insert(warnings.end(), sacct.warnings().begin(), sacct.warnings().end());

    std::vector<std::int64_t> without_summary;
    Maybe since;
    for_each_job(jobs, tick_, [&](const Job& job) {
        if (!job.ran()) return;
        if (!is_listed(clusters_of_ids_, job.cluster)) clusters_of_ids_.emplace_back(job.cluster);
        if (job.state.phase != Phase::ended || !job.slurm_number() || is_summary_text(job.admin_comment)) return;
        without_summary.push_back(*job.slurm_number());
        keep_min(since, job.start);
    });
    if (!without_summary.empty())
        fetch_stored(since, without_summary.size() <= most_numbers ? without_summary : std::vector<std::int64_t>{});
    AccountingInputs inputs;
    inputs.files = {resolver_.adopt(std::move(jobs), "sacct's output")};
    return inputs;
}

void Sources::fetch_stored(Maybe since, const std::vector<std::int64_t>& numbers) {
    try {
        external.stored = fetch_stored_summaries(request_, since, tick_, numbers);
    } catch (const Error& error) {
        if (!reviews(request_.spec.task)) throw;
        warnings.push_back(fmt::format("there are no figures from Jobstats' database: {}", error.what()));
    }
}

AccountingInputs Sources::fetch_accounting(bool has_telemetry) {
    const RunSpec& spec = request_.spec;
    if (request_.lacks_accounting)
        warnings.emplace_back("there is no --input and no sacct on PATH, so only pods and labels count");
    if (spec.task == Task::telemetry || request_.lacks_accounting) return {};
    if (spec.task == Task::review && request_.is_live()) return call_sacct_by_id();
    if (!reviews(spec.task) && (request_.cancels() || request_.wants_running_summaries()) && !request_.prometheus &&
        !has_telemetry) {
        warnings.emplace_back(
            "running jobs cannot be measured: there is no PROM_SERVER in Jobstats' config.py, no key "
            "prometheus-server, and no --telemetry");
    }
    const auto& window = spec.selection.window;
    fetch_stored(window ? Maybe{window->start} : Maybe{}, {});
    if (request_.is_live()) return call_sacct(has_telemetry);
    AccountingInputs inputs = open_inputs(request_.inputs, resolver_, tick_);
    for (const StoreSnapshot& store : inputs.stores) {
        if (reviews(spec.task) || !store.manifest().has_partial_view(window)) continue;
        hidden_jobs = store.folder() + " was filled by a user whom sacct showed only their own jobs";
        warnings.push_back(hidden_jobs + "; ingest that time again as a Slurm operator");
    }
    return inputs;
}

ThreadsByCluster Sources::fetch_threads() const {
    const RunSpec& spec = request_.spec;
    if (!request_.is_live() || spec.task == Task::telemetry || request_.cancels()) return {};
    if (spec.task == Task::review && clusters_of_ids_.empty()) return {};
    try {
        return ask_sinfo_for_threads(spec.task == Task::review ? clusters_of_ids_ : spec.selection.clusters, tick_);
    } catch (const Error&) {
        // The analysis can do without, and `sluice doctor` gives the reason.
        return {};
    }
}

void Sources::fetch_running_summaries(const WorkPlan& plan) {
    if (!request_.prometheus || !request_.wants_running_summaries()) return;
    // A saved history would be read once more, for jobs that have seldom not ended since.
    if (request_.spec.task == Task::review && !request_.is_live()) return;
    const PrometheusSettings& settings = *request_.prometheus;
    const std::int64_t now = request_.spec.context.now;
    const bool is_review = request_.spec.task == Task::review;
    Interest interest{request_.spec, true};
    std::map<JobKey, WatchedJob> jobs;
    JobReader{plan, std::nullopt, request_.spec.dump_zone(), tick_}.read([&](const Job& job, RecordId /*record_id*/) {
        if (job.state.phase != Phase::running || !job.start || !interest.wants(job)) return;
        // An array's summary takes its figures only from tasks that have ended.
        if (is_review && job.array_number() &&
            is_listed(request_.spec.selection.filter.jobs, fmt::to_string(*job.array_number())))
            return;
        const std::int64_t end = std::min(now, *job.start + *job.elapsed_s);
        const WatchedJob watched{std::string{job.cluster},
                                 *job.slurm_number(),
                                 folded(job.sluid).size() == job.sluid.size() ? std::string{job.sluid} : "",
                                 job.gpus.value_or(0),
                                 end - *job.start,
                                 now - end};
        if (watched.span_s < 2 * settings.period_s) return;
        WatchedJob& kept = jobs[{watched.number, watched.cluster}];
        if (kept.span_s == 0 || watched.ago_s < kept.ago_s) kept = watched;
    });

    std::vector<std::vector<Term>> questions;
    questions.reserve(jobs.size());
    for (const auto& [key, job] : jobs)
        questions.push_back(summary_terms(job, settings, request_.spec.telemetry_settings.working_power_mw));
    const std::vector<Answer> answers =
        ask_prometheus(settings, questions, now, std::chrono::steady_clock::time_point::max(), tick_);
    std::vector<std::string>& problems = is_review ? warnings : failures;
    auto answer = answers.begin();
    for (const auto& [key, job] : jobs) {
        auto summary = summary_from(job, answer->points, settings, request_.spec.telemetry_settings.min_coverage_ppm);
        if (summary && answer->problem.empty()) external.running.emplace(key, std::move(*summary));
        const std::string problem =
            (is_review ? "there are no figures from Prometheus: " : "running jobs are left out: ") + answer->problem;
        if (!answer++->problem.empty() && !is_listed(problems, problem)) problems.push_back(problem);
    }
}

}  // namespace sluice
