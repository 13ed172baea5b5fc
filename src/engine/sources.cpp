#include "engine/sources.hpp"

#include <algorithm>

#include "accounting/jobstats_metrics.hpp"
#include "accounting/sacct.hpp"
#include "engine/job_reader.hpp"

namespace sluice {
namespace {

// Tells whether anything in the run would look at a job's use, so that nothing is fetched in vain.
class Interest final : private SummarySource {
public:
    Interest(const Brief& brief, bool in_running_jobs) : brief_{brief} {
        for (const AlertOrder& order : brief.alerts) {
            if (order.kind().needs.empty() || (in_running_jobs && !order.section.flag("include_running_jobs")))
                continue;
            scopes_.emplace_back(order.section);
        }
    }

    bool wants(Job job) {
        const Selection& selection = brief_.selection;
        if (!job.ran() || !job.slurm_number() || is_summary_text(job.admin_comment)) return false;
        if (!selection.in_window(job) || !selection.in_clusters(job) || !selection.in_partitions(job)) return false;
        selection.rename_partition(job);
        const MeasuredJob measured{job, *job.elapsed_s, *this, nullptr};
        return brief_.task == Task::jobs ||
               std::any_of(scopes_.begin(), scopes_.end(), [&](const Scope& scope) { return scope.covers(measured); });
    }

private:
    const Summary* summary_of(const Job& /*job*/) override { return nullptr; }

    const Brief& brief_;
    std::vector<Scope> scopes_;
};

// sacct says nothing about a name that it does not know.
void warn_of_unseen(const std::vector<std::string>& named, const std::set<std::string, std::less<>>& seen,
                    std::string_view kind, std::vector<std::string>& warnings) {
    for (const std::string& name : named) {
        if (seen.contains(name)) continue;
        warnings.push_back(fmt::format(
            "sacct has no job in the window for {} {}; an unknown name gives the same, so check it", kind, name));
    }
}

}  // namespace

std::vector<InputPath> Sources::call_sacct(bool has_telemetry) {
    const Selection& selection = request_.brief.selection;
    Sacct sacct{request_.sacct_timeout_s, tick_};
    File jobs = sacct.jobs_in(*selection.window, selection.clusters,
                              has_telemetry ? std::vector<std::string>{} : selection.partitions);

    Interest interest{request_.brief, false};
    std::map<std::string, std::vector<std::int64_t>> need_steps;  // by cluster
    std::set<std::string, std::less<>> clusters;
    std::set<std::string, std::less<>> partitions;
    for_each_job(jobs, tick_, [&](const Job& job) {
        if (!clusters.contains(job.cluster)) clusters.emplace(job.cluster);
        if (!partitions.contains(job.partition)) partitions.emplace(job.partition);
        if (job.state.phase == Phase::ended && !supplements.stored_for(job) && interest.wants(job)) {
            need_steps[std::string{job.cluster}].push_back(*job.slurm_number());
        }
    });
    warn_of_unseen(selection.clusters, clusters, "cluster", warnings);
    warn_of_unseen(selection.partitions, partitions, "partition", warnings);

    // Asked for by number, a job comes with all its steps, and that record supersedes its bare line.
    File with_steps = File::temporary();
    for (const auto& [cluster, numbers] : need_steps) {
        for (auto first = numbers.begin(); first != numbers.end();) {
            const auto last = first + std::min<std::ptrdiff_t>(Sacct::most_numbers, numbers.end() - first);
            with_steps.append(sacct.jobs_numbered(cluster, {std::exchange(first, last), last}));
        }
    }
    warnings.insert(warnings.end(), sacct.warnings().begin(), sacct.warnings().end());
    return {resolver_.adopt(std::move(jobs), "sacct's output"),
            resolver_.adopt(std::move(with_steps), "sacct's output with steps")};
}

std::vector<InputPath> Sources::fetch_accounting(bool has_telemetry) {
    const Brief& brief = request_.brief;
    if (brief.task == Task::telemetry) return {};
    if ((request_.cancels() || request_.wants_running_summaries()) && !request_.prometheus && !has_telemetry) {
        warnings.emplace_back(
            "running jobs cannot be measured: there is no PROM_SERVER in Jobstats' config.py, no key "
            "prometheus-server, and no --telemetry");
    }
    if (request_.database) {
        // A day early, since the database's clock may be in another zone.
        const auto& window = brief.selection.window;
        const std::string since = window ? brief.zone().format(window->start - day_s, "%Y-%m-%d %H:%M:%S") : "";
        supplements.stored = read_summary_table(*request_.database, since, brief.selection.clusters, tick_);
    }
    return request_.is_live() ? call_sacct(has_telemetry) : resolver_.resolve(request_.inputs, tick_);
}

void Sources::fetch_running_summaries(const WorkPlan& plan) {
    if (!request_.prometheus || !request_.wants_running_summaries()) return;
    const PrometheusSettings& settings = *request_.prometheus;
    const std::int64_t now = request_.brief.circumstances.now;
    Interest interest{request_.brief, true};
    std::map<JobKey, WatchedJob> jobs;
    JobReader{plan, std::nullopt, request_.brief.zone(), tick_}.read([&](const Job& job, Ticket /*ticket*/) {
        if (job.state.phase != Phase::running || !job.start || !interest.wants(job)) return;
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
    for (const auto& [key, job] : jobs) questions.push_back(summary_terms(job, settings));
    const std::vector<Answer> answers =
        ask_prometheus(settings, questions, now, std::chrono::steady_clock::time_point::max(), tick_);
    auto answer = answers.begin();
    for (const auto& [key, job] : jobs) {
        auto summary = summary_from(job, answer->points, settings, request_.brief.telemetry_settings.min_coverage_ppm);
        if (summary) supplements.running.emplace(key, std::move(*summary));
        const std::string failure = "running jobs are left out: " + answer->problem;
        if (!answer++->problem.empty() && !is_listed(failures, failure)) failures.push_back(failure);
    }
}

}  // namespace sluice
