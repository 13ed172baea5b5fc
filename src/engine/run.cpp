#include "engine/run.hpp"

#include "engine/ingest/ingest.hpp"
#include "engine/input/duplicates.hpp"
#include "engine/input/sources.hpp"
#include "engine/telemetry/telemetry_join.hpp"
#include "engine/verdicts.hpp"
#include "ranks/checkup.hpp"
#include "ranks/team.hpp"

namespace sluice {
namespace {

struct Plan {
    Brief brief;
    WorkPlan work;
    Supplements supplements;
    bool has_telemetry = false;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(brief, work, supplements, has_telemetry);
    }
};

// What each host adds to the whole. Its size follows the users and findings, not the jobs.
struct Share {
    ReadTotals read;
    JobTotals jobs;
    GroupsByAlert groups;
    std::vector<Explanation> explanations;

    static void merge(Share& into, Share&& other) {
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
    Host(Team& team, const Plan& plan, LogPlan* logs)
        : team_{team},
          plan_{plan},
          logs_{logs},
          reader_{plan.work, team.host_index(), plan.brief.dump_zone(), team.tick()},
          join_{team, plan.brief, reader_} {}

    Share run() {
        const auto start = [&] {
            analysis_.emplace(plan_.brief, plan_.supplements, reader_, readings_ ? &*readings_ : nullptr);
        };
        const auto analyse = [&](Job& job, Ticket ticket) { analysis_->add(job, ticket); };
        if (plan_.has_telemetry) {
            read_each_run_once([&] { join_.clear(); }, [&](Job& job, Ticket ticket) { join_.add(job, ticket); });
            readings_.emplace(join_.run(logs_));
            start();
            reader_.read(analyse);
            if (!plan_.work.may_repeat_runs && share_survey()) {
                start();
                reader_.read(analyse);
            }
        } else {
            read_each_run_once(start, analyse);
        }
        if (plan_.brief.task == Task::jobs || plan_.brief.dumps_jobs) analysis_->rows().gather(team_);
        GroupsByAlert groups = analysis_->take_groups();
        Share share{reader_.totals(), std::move(analysis_->totals()), std::move(groups),
                    std::move(analysis_->explanations())};
        share.read.in_other_zones = std::move(in_other_zones_);
        GroupsByAlert details = take_details(share.groups);
        team_.reduce(share, Topic::result, Share::merge);
        gather_details(team_, plan_.brief, std::move(details), share.groups);
        return share;
    }

    JobRows& rows() { return analysis_->rows(); }
    const Traffic& traffic() const { return join_.traffic(); }

private:
    // All hosts call this together. True if what the last read assumed of the rest of the input was wrong.
    bool share_survey() {
        const auto merge = [](InputSurvey& into, InputSurvey&& other) { into.merge(std::move(other)); };
        InputSurvey& survey = reader_.survey();
        team_.reduce_to_all(survey, Topic::survey, merge);
        if (survey.gpu_nodes.has_believed_too_much() && plan_.work.units.size() < plan_.work.files.size()) {
            if (team_.leads()) reader_.survey_skipped_segments();
            team_.reduce_to_all(survey, Topic::survey, merge);
        }
        const bool was_wrong =
            survey.gpu_nodes.has_believed_too_much() || survey.has_waiting_jobs_unseen_at(needed_horizon());
        reader_.adopt_survey();
        return was_wrong;
    }

    // How far a dump must have seen for its waiting jobs to count as they did when that was not known.
    std::int64_t needed_horizon() const {
        const Brief& brief = plan_.brief;
        const auto minds_waits = [](const AlertOrder& order) { return order.kind().minds_waits; };
        const std::int64_t start = brief.selection.window ? brief.selection.window->start : 0;
        const bool is_minded = std::any_of(brief.alerts.begin(), brief.alerts.end(), minds_waits);
        return is_minded ? std::max(start, brief.circumstances.now - fresh_dump_s) : start;
    }

    // Reads on the assumption that no record is repeated and that the survey holds no surprise, and starts over only
    // if that was wrong.
    template <class Start, class Visit>
    void read_each_run_once(Start start, Visit visit) {
        start();
        if (!plan_.work.may_repeat_runs) {
            reader_.read(visit);
            // Only the measuring of jobs can show whether the skipped segments are needed.
            if (plan_.has_telemetry || !share_survey()) return;
        } else {
            Census census;
            reader_.read([&](Job& job, Ticket ticket) {
                census.add(job, plan_.work.identity);
                visit(job, ticket);
            });
            const bool was_wrong = share_survey();
            Superseded superseded = find_superseded(team_, census, reader_, plan_.work.identity);
            in_other_zones_ = std::move(superseded.in_other_zones);
            reader_.supersede(std::move(superseded.losers));
            if (!was_wrong && reader_.superseded_count() == 0) return;
        }
        start();
        reader_.read(visit);
    }

    Team& team_;
    const Plan& plan_;
    LogPlan* logs_;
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
void count_skipped_segments(const WorkPlan& work, Share& share) {
    for (std::uint32_t index = 0; index < work.files.size(); ++index) {
        const std::optional<Segment>& segment = work.files[index].segment;
        if (!segment || share.read.records_by_file.contains(index)) continue;
        share.read.records += segment->rows;
        share.jobs.add_span(*segment);
    }
}

void add_gpu_states(Circumstances& circumstances, const LogPlan& logs, const WorkPlan& work, const JobTotals& jobs) {
    circumstances.gpus = logs.states(circumstances.max_gap_s);
    for (const GpuState& gpu : circumstances.gpus)
        circumstances.gpus_as_of = std::max(circumstances.gpus_as_of, gpu.last_seen);
    if (circumstances.window) circumstances.gpus_as_of = std::min(circumstances.window->end, circumstances.now);
    for (const AccountingFile& file : work.files) {
        // These hold only jobs that have ended.
        if (file.layout.form == "jobcomp" || file.layout.form == "slurmdbd") continue;
        raise(circumstances.jobs_known_until, jobs.latest);
    }
    raise(circumstances.jobs_known_until, work.fetched_at);
}

}  // namespace

std::optional<LogPlan> gather_logs(Team& team, const Request& request, InputResolver& resolver) {
    if (request.telemetry.paths.empty() && team.devices().empty()) return std::nullopt;
    const TelemetrySettings& settings = request.brief.telemetry_settings;
    for (const int device : team.devices()) team.send(device, Topic::telemetry_settings, settings);
    LogPlan logs;
    logs.add_catalog(team.hosts(), find_logs(request.telemetry, settings, resolver, team.tick()));
    for (const int device : team.devices())
        logs.add_catalog({device}, team.receive<std::vector<LogFile>>(device, Topic::catalog));
    return logs;
}

Outcome lead_run(Link& link, const Request& request, const Progress& progress, Purpose purpose) {
    Team team{link, Role::host, std::chrono::seconds{request.timeout_s}, purpose};
    if (progress) link.on_progress([progress](std::uint64_t done) { progress(done, 0); });
    InputResolver resolver;
    std::optional<LogPlan> logs = gather_logs(team, request, resolver);
    if (request.brief.task == Task::telemetry && !logs) fail_usage("name the telemetry files or folders to read");

    Sources sources{request, resolver, team.tick()};
    const AccountingInputs inputs = sources.fetch_accounting(logs.has_value());
    Plan plan{request.brief, plan_work(request, inputs, team.hosts().size(), team.tick()), {}, logs.has_value()};
    sources.fetch_running_summaries(plan.work);
    plan.supplements = std::move(sources.supplements);
    plan.brief.circumstances.threads.by_cluster = sources.fetch_threads();
    team.send_to_other_hosts(Topic::plan, plan);

    const std::uint64_t total_bytes =
        logs ? 2 * plan.work.total_bytes() + logs->total_bytes() : plan.work.total_bytes();
    if (progress) link.on_progress([progress, total_bytes](std::uint64_t done) { progress(done, total_bytes); });
    Host host{team, plan, logs ? &*logs : nullptr};
    Share share = host.run();
    check_units_meet(plan.work, share.read.owned);
    check_files_are_readable(share.read);
    count_skipped_segments(plan.work, share);

    Outcome outcome{{},
                    std::move(host.rows()),
                    {},
                    std::move(share.read),
                    std::move(share.jobs),
                    {},
                    std::move(sources.warnings),
                    std::move(sources.failures)};
    outcome.warnings.insert(outcome.warnings.end(), plan.work.warnings.begin(), plan.work.warnings.end());
    if (logs && plan.brief.telemetry_settings.states_until_s)
        add_gpu_states(plan.brief.circumstances, *logs, plan.work, outcome.jobs);
    plan.brief.circumstances.array_fits = std::move(outcome.jobs.array_fits);
    outcome.explanations = std::move(share.explanations);
    std::sort(outcome.explanations.begin(), outcome.explanations.end(), [](const Explanation& a, const Explanation& b) {
        return std::tie(a.order, a.start, a.id, a.elapsed_s) < std::tie(b.order, b.start, b.id, b.elapsed_s);
    });
    outcome.findings =
        judge_all(plan.brief, share.groups, outcome.jobs, plan.work, outcome.warnings, outcome.explanations);
    outcome.sees_only_own_jobs = !sources.hidden_jobs.empty();
    for (Finding& finding : outcome.findings) {
        if (outcome.sees_only_own_jobs)
            finding.notes.push_back("This is not the whole site: " + sources.hidden_jobs + ".");
    }
    if (logs) {
        outcome.gpu_rows = logs->rows();
        outcome.telemetry = logs->totals(plan.brief.task != Task::telemetry && !request.lacks_accounting);
        outcome.telemetry->traffic = host.traffic();
    }
    return outcome;
}

void serve_as_host(Link& link) {
    for (Purpose purpose = Purpose::one_of_several_runs; purpose == Purpose::one_of_several_runs;) {
        Team team = join_run(link, Role::host);
        purpose = team.purpose();
        if (purpose == Purpose::ingest) return serve_ingest(team);
        const auto plan = team.receive<Plan>(0, Topic::plan);
        Host{team, plan, nullptr}.run();
    }
}

}  // namespace sluice
