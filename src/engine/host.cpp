#include "engine/host.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

#include "engine/analysis.hpp"
#include "engine/input/census.hpp"
#include "engine/input/duplicates.hpp"
#include "engine/telemetry/telemetry_join.hpp"

namespace sluice {
namespace {

void merge_results(RankResult& into, RankResult&& other) {
    into.read.merge(std::move(other.read));
    into.jobs.merge(std::move(other.jobs));
    merge_all(into.groups, std::move(other.groups));
    std::move(other.explanations.begin(), other.explanations.end(), std::back_inserter(into.explanations));
}

class Host {
public:
    Host(Team& team, const Plan& plan, TelemetryPlan* logs)
        : team_{team},
          plan_{plan},
          logs_{logs},
          reader_{plan.work, team.host_index(), plan.spec.dump_zone(), team.tick()},
          join_{team, plan.spec, reader_} {}

    HostResult run() {
        // An explanation first finds its jobs, and then adds up only the sections in which they count.
        std::optional<SectionSet> folded = is_explaining() ? std::optional{SectionSet{}} : std::nullopt;
        const auto analyse = [&](const JobReader::Visit& also) {
            analysis_.emplace(plan_.spec, plan_.external, reader_, readings_ ? &*readings_ : nullptr, folded)
                .read(also);
        };
        if (plan_.needs_first_pass()) {
            make_first_pass();
            analyse({});
            if (!plan_.work.may_repeat_runs && share_survey()) analyse({});
        } else {
            read_without_repeats(analyse);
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
        team_.reduce(result, Topic::result, merge_results);
        gather_details(team_, plan_.spec, *analysis_, result.groups);
        return {std::move(result), std::move(analysis_->rows()), join_.traffic()};
    }

private:
    bool is_explaining() const { return plan_.spec.task == Task::explain; }

    void make_first_pass() {
        bool has_energy = false;
        read_without_repeats([&](const JobReader::Visit& also) {
            join_.clear();
            reader_.read([&](Job& job, RecordId record_id) {
                if (also) also(job, record_id);
                if (plan_.has_telemetry) join_.add(job, record_id);
                has_energy = has_energy || (plan_.spec.needs_energy && job.node_joules());
            });
        });
        if (plan_.has_telemetry) readings_.emplace(join_.run(logs_));
        if (plan_.spec.needs_energy) share_node_load(has_energy);
    }

    // All hosts call this together. True if what the last read assumed of the rest of the input was wrong.
    bool share_survey() {
        const auto merge = [](InputSurvey& into, InputSurvey&& other) { into.merge(std::move(other)); };
        InputSurvey& survey = reader_.survey();
        team_.reduce_to_all(survey, Topic::survey, merge);
        if (!survey.refuted.empty()) throw RefutedLayouts{survey.refuted};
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

    // The first pass assumed that each dump was saved at this time or later, and so that its pending jobs still waited.
    std::int64_t needed_horizon() const {
        const RunSpec& spec = plan_.spec;
        const auto reports_waits = [](const AlertSection& alert) { return alert.kind().reports_waits; };
        const std::int64_t start = spec.selection.window ? spec.selection.window->start : 0;
        const bool are_waits_reported = std::any_of(spec.alerts.begin(), spec.alerts.end(), reports_waits);
        return are_waits_reported ? std::max(start, spec.context.now - fresh_dump_s) : start;
    }

    // Reads on the assumption that no record is repeated and that the survey holds no surprise, and starts over only
    // if that was wrong. `read` makes one pass from a fresh start, and shows each job to its argument, if that is set.
    template <class Read>
    void read_without_repeats(Read read) {
        if (!plan_.work.may_repeat_runs) {
            read({});
            // Only the measuring of jobs can show whether the skipped segments are needed.
            if (plan_.needs_first_pass() || !share_survey()) return;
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

}  // namespace

HostResult run_host(Team& team, const Plan& plan, TelemetryPlan* logs) {
    return Host{team, plan, logs}.run();
}

}  // namespace sluice
