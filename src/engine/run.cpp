#include "engine/run.hpp"

#include "alerts/section_clusters.hpp"
#include "alerts/shape_check.hpp"
#include "engine/explain.hpp"
#include "engine/host.hpp"
#include "engine/ingest/ingest.hpp"
#include "engine/input/inventory_sources.hpp"
#include "engine/input/sources.hpp"
#include "engine/prometheus/server_plan.hpp"
#include "engine/verdicts.hpp"
#include "ranks/checkup.hpp"
#include "ranks/team.hpp"

namespace sluice {
namespace {

// One bad line among good ones is skipped, but not a file of nothing else.
void check_files_are_readable(const ReadTotals& read) {
    for (const auto& [index, fault] : read.first_fault_by_file) {
        if (read.records_by_file.at(index) == 0) fail_unreadable(fault);
    }
}

// The totals are of the whole input, including the segments that lie outside the window and were not read.
void count_skipped_segments(const WorkPlan& work, RankResult& result) {
    for (std::uint32_t index = 0; index < work.files.size(); ++index) {
        const std::optional<Segment>& segment = work.files[index].segment;
        if (!segment || result.read.records_by_file.contains(index)) continue;
        result.read.records += segment->rows;
        result.jobs.add_span(*segment);
    }
}

void add_gpu_states(AlertContext& context, const TelemetryPlan& logs, const WorkPlan& work, const JobTotals& jobs) {
    context.gpus = logs.states(context.max_gap_s);
    for (const GpuState& gpu : context.gpus) context.gpus_as_of = std::max(context.gpus_as_of, gpu.last_seen);
    if (context.window) context.gpus_as_of = std::min(context.window->end, context.now);
    for (const AccountingFile& file : work.files) {
        // These hold only jobs that have ended.
        if (file.layout.form == "jobcomp" || file.layout.form == "slurmdbd") continue;
        keep_max(context.jobs_known_until, jobs.latest);
    }
    keep_max(context.jobs_known_until, work.fetched_at);
}

// Which clusters "*" stands for is known only after a read of the jobs. Repeated records do not change that.
void split_sections_by_cluster(Team& team, Plan& plan) {
    if (std::ranges::none_of(plan.spec.alerts, waits_for_clusters)) return;
    Plan survey{plan.spec, plan.work, {}, false, true};
    RunSpec& spec = survey.spec;
    spec.task = Task::alerts;
    spec.alerts = {partition_survey(false)};
    spec.selection.filter = {};
    spec.dumps_jobs = spec.needs_energy = spec.context.needs_letters = survey.work.may_repeat_runs = false;
    team.send_to_other_hosts(Topic::plan, survey);
    const RankResult result = run_host(team, survey, nullptr).sums;
    Finding found;
    spec.alerts.front().make(spec.context)->judge(result.groups.front().in_order(), found);
    plan.spec.alerts = split_by_found_clusters(plan.spec.alerts, surveyed_partitions(found));
}

void add_inventory(const Request& request, const AccountingInputs& inputs, const Tick& tick, Plan& plan,
                   std::vector<std::string>& warnings) {
    const auto needs_inventory = [](const AlertSection& alert) { return alert.kind().needs_inventory; };
    if (std::ranges::none_of(plan.spec.alerts, needs_inventory)) return;
    CapacityInput& capacity = plan.spec.context.capacity;
    gather_capacity_input(request, inputs, plan.work, tick, capacity, warnings);
    // The HTML page does without them. Its sections come last, so no other section changes its place.
    if (request.spec.task != Task::capacity && capacity.inventory.empty())
        std::erase_if(plan.spec.alerts, needs_inventory);
}

// It may be called again after RefutedLayouts, which ends any read of the jobs before something has come of it.
Plan make_plan(Team& team, const Request& request, const AccountingInputs& inputs, const DumpNames& to_survey,
               Sources& sources, std::optional<TelemetryPlan>& logs) {
    Plan plan{
        request.spec, plan_work(request, inputs, team.hosts().size(), team.tick(), to_survey), {}, logs.has_value()};
    sources.fetch_running_summaries(plan.work);
    if (logs) plan_server_parts(request, plan.work, team.hosts(), false, team.tick(), *logs);
    plan.spec.context.threads.by_cluster = sources.fetch_threads();
    std::vector<std::string> warnings;
    add_inventory(request, inputs, team.tick(), plan, warnings);
    plan.work.warnings.insert(plan.work.warnings.begin(), warnings.begin(), warnings.end());
    split_sections_by_cluster(team, plan);
    add_shape_checks(plan.spec.alerts);
    plan.external = std::move(sources.external);
    return plan;
}

// With dumps, -M may only name the one cluster that they have.
bool asks_for_all_jobs(const Request& request, const Outcome& outcome) {
    const Selection& selection = request.spec.selection;
    const bool has_all_clusters =
        selection.clusters.empty() || (!request.is_live() && outcome.jobs.placed == outcome.jobs.in_window);
    return has_all_clusters && selection.partitions.empty() && selection.filter.is_empty() &&
           request.spec.task != Task::explain && !reviews(request.spec.task) && !outcome.sees_only_own_jobs;
}

void add_telemetry_results(const Request& request, const TelemetryPlan& logs, const Traffic& traffic,
                           Outcome& outcome) {
    const Task task = request.spec.task;
    outcome.gpu_rows = logs.rows();
    outcome.telemetry =
        logs.totals(task != Task::telemetry && !request.lacks_accounting, asks_for_all_jobs(request, outcome));
    outcome.telemetry->traffic = traffic;
    std::ranges::copy(logs.server_failures(), std::back_inserter(reviews(task) ? outcome.warnings : outcome.failures));
}

}  // namespace

std::optional<TelemetryPlan> gather_logs(Team& team, const Request& request, InputResolver& resolver) {
    if (request.telemetry.paths.empty() && !request.telemetry.server && team.devices().empty()) return std::nullopt;
    const TelemetrySettings& settings = request.spec.telemetry_settings;
    for (const int device : team.devices()) team.send(device, Topic::telemetry_settings, settings);
    TelemetryPlan logs;
    logs.add_catalog(team.hosts(), find_logs(request.telemetry, settings, resolver, team.tick()));
    for (const int device : team.devices())
        logs.add_catalog({device}, team.receive<std::vector<TelemetryFile>>(device, Topic::catalog));
    return logs;
}

Outcome lead_run(Link& link, const Request& request, const Progress& progress, Purpose purpose) {
    Team team{link, Role::host, std::chrono::seconds{request.timeout_s}, purpose};
    if (progress) link.on_progress([progress](std::uint64_t done) { progress(done, 0); });
    InputResolver resolver;
    std::optional<TelemetryPlan> logs = gather_logs(team, request, resolver);
    if (request.spec.task == Task::telemetry && !logs) fail_usage("name the telemetry files or folders to read");

    Sources sources{request, resolver, team.tick()};
    const AccountingInputs inputs = sources.fetch_accounting(logs.has_value());
    Plan plan;
    const auto plan_and_read = [&](const DumpNames& to_survey) {
        plan = make_plan(team, request, inputs, to_survey, sources, logs);
        team.send_to_other_hosts(Topic::plan, plan);
        const std::uint64_t total_bytes =
            logs ? 2 * plan.work.total_bytes() + logs->total_bytes() : plan.work.total_bytes();
        if (progress) link.on_progress([progress, total_bytes](std::uint64_t done) { progress(done, total_bytes); });
        return run_host(team, plan, logs ? &*logs : nullptr);
    };
    HostResult host = [&] {
        try {
            return plan_and_read({});
        } catch (const RefutedLayouts& refuted) {
            // If the first plan was completed, it has taken the summaries.
            if (!plan.work.files.empty()) sources.external = std::move(plan.external);
            return plan_and_read(refuted.names());
        }
    }();
    RankResult& result = host.sums;
    check_units_meet(plan.work, result.read.owned);
    check_files_are_readable(result.read);
    count_skipped_segments(plan.work, result);
    CapacityInput& capacity = plan.spec.context.capacity;
    capacity.hides_jobs = !sources.hidden_jobs.empty();
    if (!request.is_live() && result.jobs.earliest && result.jobs.latest)
        capacity.jobs_span = {*result.jobs.earliest, *result.jobs.latest};

    Outcome outcome{{},
                    std::move(host.rows),
                    {},
                    std::move(result.read),
                    std::move(result.jobs),
                    {},
                    std::move(sources.warnings),
                    std::move(sources.failures)};
    outcome.warnings.insert(outcome.warnings.end(), plan.work.warnings.begin(), plan.work.warnings.end());
    if (logs && plan.spec.telemetry_settings.states_until_s)
        add_gpu_states(plan.spec.context, *logs, plan.work, outcome.jobs);
    plan.spec.context.related_attempts = std::move(outcome.jobs.related_attempts);
    outcome.explanations = in_attempt_order(std::move(result.explanations));
    outcome.findings = judge_all(plan.spec, result.groups, plan.work, outcome);
    outcome.sees_only_own_jobs = !sources.hidden_jobs.empty();
    for (Finding& finding : outcome.findings) {
        if (outcome.sees_only_own_jobs)
            finding.notes.push_back("This is not the whole site: " + sources.hidden_jobs + ".");
    }
    if (logs) add_telemetry_results(request, *logs, host.traffic, outcome);
    return outcome;
}

void serve_as_host(Link& link) {
    for (Purpose purpose = Purpose::one_of_several_runs; purpose == Purpose::one_of_several_runs;) {
        Team team = join_run(link, Role::host);
        purpose = team.purpose();
        if (purpose == Purpose::ingest) return serve_ingest(team);
        for (bool awaits_plan = true; awaits_plan;) {
            const auto plan = team.receive<Plan>(0, Topic::plan);
            try {
                run_host(team, plan, nullptr);
                awaits_plan = plan.is_survey;
            } catch (const RefutedLayouts&) {
                awaits_plan = true;
            }
        }
    }
}

}  // namespace sluice
