#include "engine/run.hpp"

#include "alerts/section_clusters.hpp"
#include "alerts/shape_check.hpp"
#include "engine/explain.hpp"
#include "engine/ingest/ingest.hpp"
#include "engine/input/duplicates.hpp"
#include "engine/input/inventory_sources.hpp"
#include "engine/input/sources.hpp"
#include "engine/prometheus/server_plan.hpp"
#include "engine/telemetry/telemetry_join.hpp"
#include "engine/verdicts.hpp"
#include "ranks/checkup.hpp"
#include "ranks/team.hpp"

namespace sluice {
namespace {

struct Plan {
    RunSpec spec;
    WorkPlan work;
    ExternalSummaries external;
    bool has_telemetry = false;
    bool is_survey = false;  // the run's own plan follows

    template <class Archive>
    void serialize(Archive& archive) {
        archive(spec, work, external, has_telemetry, is_survey);
    }
};

// What each host adds to the whole. Its size follows the users and findings, not the jobs.
struct RankResult {
    ReadTotals read;
    JobTotals jobs;
    GroupsByAlert groups;
    std::vector<Explanation> explanations;

    static void merge(RankResult& into, RankResult&& other) {
        into.read.merge(std::move(other.read));
        into.jobs.merge(std::move(other.jobs));
        merge_all(into.groups, std::move(other.groups));
        std::move(other.explanations.begin(), other.explanations.end(), std::back_inserter(into.explanations));
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(read, jobs, groups, explanations);
    }
};

class Host {
public:
    // `logs` is given on rank 0 alone.
    Host(Team& team, const Plan& plan, TelemetryPlan* logs)
        : team_{team},
          plan_{plan},
          logs_{logs},
          reader_{plan.work, team.host_index(), plan.spec.dump_zone(), team.tick()},
          join_{team, plan.spec, reader_} {}

    RankResult run() {
        // An explanation first finds its jobs, and then adds up only the sections in which they count.
        std::optional<SectionSet> folded = is_explaining() ? std::optional{SectionSet{}} : std::nullopt;
        const auto analyse = [&](const JobReader::Visit& also) {
            analysis_.emplace(plan_.spec, plan_.external, reader_, readings_ ? &*readings_ : nullptr, folded)
                .read(also);
        };
        if (plan_.has_telemetry || plan_.spec.needs_energy) {
            bool has_energy = false;
            read_each_run_once([&](const JobReader::Visit& also) {
                join_.clear();
                reader_.read([&](Job& job, RecordId record_id) {
                    if (also) also(job, record_id);
                    if (plan_.has_telemetry) join_.add(job, record_id);
                    has_energy = has_energy || (plan_.spec.needs_energy && job.node_joules());
                });
            });
            if (plan_.has_telemetry) readings_.emplace(join_.run(logs_));
            if (plan_.spec.needs_energy) share_node_load(has_energy);
            analyse({});
            if (!plan_.work.may_repeat_runs && share_survey()) analyse({});
        } else {
            read_each_run_once(analyse);
        }
        if (is_explaining()) {
            folded = analysis_->sections_to_explain();
            team_.reduce_to_all(*folded, Topic::finalists,
                                [](SectionSet& into, SectionSet&& other) { into.merge(other); });
            if (!folded->empty()) analyse({});
        }
        if (plan_.spec.gathers_rows()) analysis_->rows().gather(team_);
        GroupsByAlert groups = analysis_->take_groups();
        RankResult result{reader_.totals(), analysis_->take_totals(), std::move(groups),
                          std::move(analysis_->explanations())};
        result.read.in_other_zones = std::move(in_other_zones_);
        team_.reduce(result, Topic::result, RankResult::merge);
        gather_details(team_, plan_.spec, *analysis_, result.groups);
        return result;
    }

    JobRows& rows() { return analysis_->rows(); }
    const Traffic& traffic() const { return join_.traffic(); }

private:
    bool is_explaining() const { return plan_.spec.task == Task::explain; }

    // All hosts call this together. True if what the last read assumed of the rest of the input was wrong.
    bool share_survey() {
        const auto merge = [](InputSurvey& into, InputSurvey&& other) { into.merge(std::move(other)); };
        InputSurvey& survey = reader_.survey();
        team_.reduce_to_all(survey, Topic::survey, merge);
        if ((is_explaining() || survey.gpu_nodes.has_believed_too_much()) &&
            plan_.work.units.size() < plan_.work.files.size()) {
            if (team_.leads()) reader_.survey_skipped_segments();
            team_.reduce_to_all(survey, Topic::survey, merge);
        }
        const bool was_wrong =
            survey.gpu_nodes.has_believed_too_much() || survey.has_waiting_jobs_unseen_at(needed_horizon());
        reader_.adopt_survey();
        return was_wrong;
    }

    // All hosts call this together. Jobs count whatever the filters, since they shared their nodes all the same.
    void share_node_load(bool has_energy) {
        team_.reduce_to_all(has_energy, Topic::node_load, [](bool& into, bool&& other) { into = into || other; });
        if (!has_energy) return;
        NodeLoad& load = reader_.node_load.emplace();
        reader_.read([&](const Job& job, RecordId) {
            if (plan_.spec.selection.in_window(job) && job.doubt() == Unmeasured::none) load.add(job);
        });
        team_.reduce_to_all(load, Topic::node_load,
                            [](NodeLoad& into, NodeLoad&& other) { into.merge(std::move(other)); });
        load.finish();
    }

    // How far a dump must have seen for its waiting jobs to count as they did when that was not known.
    std::int64_t needed_horizon() const {
        const RunSpec& spec = plan_.spec;
        const auto minds_waits = [](const AlertSection& order) { return order.kind().minds_waits; };
        const std::int64_t start = spec.selection.window ? spec.selection.window->start : 0;
        const bool is_minded = std::any_of(spec.alerts.begin(), spec.alerts.end(), minds_waits);
        return is_minded ? std::max(start, spec.context.now - fresh_dump_s) : start;
    }

    // Reads on the assumption that no record is repeated and that the survey holds no surprise, and starts over only
    // if that was wrong. `read` makes one pass from a fresh start, and shows each job to its argument, if that is set.
    template <class Read>
    void read_each_run_once(Read read) {
        if (!plan_.work.may_repeat_runs) {
            read({});
            // Only the measuring of jobs can show whether the skipped segments are needed.
            if (plan_.has_telemetry || plan_.spec.needs_energy || !share_survey()) return;
        } else {
            Census census;
            read([&](Job& job, RecordId) { census.add(job, plan_.work.identity); });
            const bool was_wrong = share_survey();
            Superseded superseded = find_superseded(team_, census, reader_, plan_.work.identity);
            in_other_zones_ = std::move(superseded.in_other_zones);
            reader_.supersede(std::move(superseded.losers));
            if (!was_wrong && reader_.superseded_count() == 0) return;
        }
        read({});
    }

    Team& team_;
    const Plan& plan_;
    TelemetryPlan* logs_;
    JobReader reader_;
    TelemetryJoin join_;
    Faults in_other_zones_;
    std::optional<JobReadings> readings_;
    std::optional<Analysis> analysis_;
};

// One bad line among good ones is skipped, but not a file of nothing else.
void check_files_are_readable(const ReadTotals& read) {
    for (const auto& [index, fault] : read.first_fault_by_file) {
        if (read.records_by_file.at(index) == 0) fail_unreadable(fault);
    }
}

// The totals speak of the whole input, also of the segments that the window spared the reading of.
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
    const RankResult result = Host{team, survey, nullptr}.run();
    Finding found;
    spec.alerts.front().make(spec.context)->judge(result.groups.front().in_order(), found);
    plan.spec.alerts = split_by_found_clusters(plan.spec.alerts, surveyed_partitions(found));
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
    Plan plan{request.spec, plan_work(request, inputs, team.hosts().size(), team.tick()), {}, logs.has_value()};
    sources.fetch_running_summaries(plan.work);
    if (logs) plan_server_parts(request, plan.work, team.hosts(), false, team.tick(), *logs);
    plan.external = std::move(sources.external);
    plan.spec.context.threads.by_cluster = sources.fetch_threads();
    CapacityInput& capacity = plan.spec.context.capacity;
    const auto is_capacity = [](const AlertSection& order) { return order.flag == "capacity"; };
    if (std::ranges::any_of(plan.spec.alerts, is_capacity))
        gather_capacity_input(request, inputs, plan.work, team.tick(), capacity, sources.warnings);
    // The page does without, and its sections are the last.
    if (request.spec.task != Task::capacity && capacity.inventory.empty()) std::erase_if(plan.spec.alerts, is_capacity);
    split_sections_by_cluster(team, plan);
    add_shape_checks(plan.spec.alerts);
    team.send_to_other_hosts(Topic::plan, plan);

    const std::uint64_t total_bytes =
        logs ? 2 * plan.work.total_bytes() + logs->total_bytes() : plan.work.total_bytes();
    if (progress) link.on_progress([progress, total_bytes](std::uint64_t done) { progress(done, total_bytes); });
    Host host{team, plan, logs ? &*logs : nullptr};
    RankResult result = host.run();
    check_units_meet(plan.work, result.read.owned);
    check_files_are_readable(result.read);
    count_skipped_segments(plan.work, result);
    capacity.hides_jobs = !sources.hidden_jobs.empty();
    if (!request.is_live() && result.jobs.earliest && result.jobs.latest)
        capacity.jobs_span = {*result.jobs.earliest, *result.jobs.latest};

    Outcome outcome{{},
                    std::move(host.rows()),
                    {},
                    std::move(result.read),
                    std::move(result.jobs),
                    {},
                    std::move(sources.warnings),
                    std::move(sources.failures)};
    outcome.warnings.insert(outcome.warnings.end(), plan.work.warnings.begin(), plan.work.warnings.end());
    if (logs && plan.spec.telemetry_settings.states_until_s)
        add_gpu_states(plan.spec.context, *logs, plan.work, outcome.jobs);
    plan.spec.context.related_runs = std::move(outcome.jobs.related_runs);
    outcome.explanations = std::move(result.explanations);
    std::sort(outcome.explanations.begin(), outcome.explanations.end(), [](const Explanation& a, const Explanation& b) {
        const auto standing = [](const Explanation& each) {
            return std::tuple{each.order, each.row[col::start], each.row.text(col::job_id), each.row[col::elapsed_s]};
        };
        return standing(a) < standing(b);
    });
    add_earlier_runs(outcome.explanations);
    outcome.findings = judge_all(plan.spec, result.groups, plan.work, outcome);
    outcome.sees_only_own_jobs = !sources.hidden_jobs.empty();
    for (Finding& finding : outcome.findings) {
        if (outcome.sees_only_own_jobs)
            finding.notes.push_back("This is not the whole site: " + sources.hidden_jobs + ".");
    }
    if (logs) {
        outcome.gpu_rows = logs->rows();
        outcome.telemetry = logs->totals(plan.spec.task != Task::telemetry && !request.lacks_accounting);
        outcome.telemetry->traffic = host.traffic();
        std::ranges::copy(logs->server_failures(),
                          std::back_inserter(reviews(plan.spec.task) ? outcome.warnings : outcome.failures));
    }
    return outcome;
}

void serve_as_host(Link& link) {
    for (Purpose purpose = Purpose::one_of_several_runs; purpose == Purpose::one_of_several_runs;) {
        Team team = join_run(link, Role::host);
        purpose = team.purpose();
        if (purpose == Purpose::ingest) return serve_ingest(team);
        for (bool is_survey = true; is_survey;) {
            const auto plan = team.receive<Plan>(0, Topic::plan);
            Host{team, plan, nullptr}.run();
            is_survey = plan.is_survey;
        }
    }
}

}  // namespace sluice
