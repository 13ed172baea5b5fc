#include "engine/analysis.hpp"

#include <fmt/format.h>

#include "engine/explain.hpp"
#include "store/schema.hpp"

namespace sluice {
namespace {

constexpr std::size_t most_places = 50;

}  // namespace

void JobTotals::merge(JobTotals&& other) {
    jobs += other.jobs;
    in_window += other.in_window;
    selected += other.selected;
    unmeasured += other.unmeasured;
    nameless += other.nameless;
    reduce(earliest, other.earliest);
    raise(latest, other.latest);
    damaged_summaries.merge(other.damaged_summaries);
    places.merge(other.places);
}

Analysis::Analysis(const Brief& brief, const Supplements& supplements, const JobReader& reader, JobReadings* readings)
    : brief_{brief}, supplements_{supplements}, reader_{reader}, readings_{readings} {
    for (const AlertOrder& order : brief.alerts) {
        auto alert = order.make(brief.circumstances);
        const Shape shape = alert->shape();
        const bool lists_nodes = alert->scope().lists_nodes();
        alerts_.push_back({std::move(alert), lists_nodes, Fold{shape, ids_}});
    }
}

bool Analysis::select(const Job& job, Checks checks) {
    ++totals_.jobs;
    reduce(totals_.earliest, job.start ? job.start : job.submit);
    raise(totals_.latest, job.last_seen());
    const Selection& selection = brief_.selection;
    if (!checks.that("it is in the window", selection.in_window(job))) return false;
    ++totals_.in_window;
    if (checks.that("it is in the clusters and partitions of -M and -r",
                    selection.in_clusters(job) && selection.in_partitions(job))) {
        ++totals_.selected;
        return true;
    }
    // Only to explain an empty result.
    if (totals_.selected == 0 && totals_.in_window < 10'000 && totals_.places.size() < most_places) {
        totals_.places.insert(fmt::format("{}/{}", job.cluster, job.partition));
    }
    return false;
}

const std::vector<Analysis::Running*>& Analysis::alerts_covering(const Job& job) {
    if (ids_.queue < alerts_by_queue_.size()) return alerts_by_queue_[ids_.queue];
    std::vector<Running*>& covering = alerts_by_queue_.emplace_back();
    for (Running& running : alerts_) {
        if (running.alert->scope().covers_queue(job)) covering.push_back(&running);
    }
    return covering;
}

// If so, it also looks up the job's names.
bool Analysis::is_for_alerts(const MeasuredJob& job, Checks checks) {
    const Job& record = job.record();
    if (!checks.that("it ran in the window", record.state.phase == Phase::pending || job.counted_s() != 0))
        return false;
    if (!checks.that("it has a user", !record.user.empty())) {
        ++totals_.nameless;
        return false;
    }
    ids_ = record.stored ? roster_.ids_of_stored(record, ticket_ >> 32, ids_.wants_seats)
                         : roster_.ids_of(record, ids_.wants_seats);
    return true;
}

// As `feed_alerts`, with each alert's tests recorded.
void Analysis::explain(MeasuredJob& job, const Trace& selection) {
    Explanation& explanation =
        explanations_.emplace_back(Explanation::of(job, brief_.circumstances.trust_multi_gpu_peaks));
    Trace common = selection;
    const Checks checks{&common};
    bool is_fed = common.checks.back().passed && is_for_alerts(job, checks);
    // Queues are numbered as they are met.
    if (is_fed) alerts_covering(job.record());
    is_fed = is_fed && checks.that("it has started", job.record().state.phase != Phase::pending);
    for (Running& running : alerts_) {
        job.trace_into(&explanation.verdicts.emplace_back(Verdict{common}).of_job);
        if (is_fed && running.alert->scope().covers(job)) running.alert->add(job, running.fold);
    }
    job.trace_into(nullptr);
}

void Analysis::feed_alerts(const MeasuredJob& job) {
    if (!is_for_alerts(job, Checks{})) return;
    const bool is_pending = job.record().state.phase == Phase::pending;
    const std::vector<Running*>& covering = alerts_covering(job.record());
    for (const Running* running : covering) running->fold.prefetch();
    for (Running* running : covering) {
        if (running->lists_nodes && !running->alert->scope().covers_nodes(job)) continue;
        if (is_pending) {
            running->alert->add_pending(job, running->fold);
        } else {
            running->alert->add(job, running->fold);
        }
    }
}

void Analysis::add(Job& job, Ticket ticket) {
    Trace selection;
    const bool is_explained =
        brief_.task == Task::explain && is_asked_for(job, brief_.explained_ids) && brief_.selection.in_clusters(job);
    if (!select(job, Checks{is_explained ? &selection : nullptr}) && !is_explained) return;
    brief_.selection.rename_partition(job);
    if (const StoredSummary* stored = supplements_.stored_for(job)) job.admin_comment = stored->text;
    ticket_ = ticket;
    const TelemetryReadings* telemetry = telemetry_of(job, ticket);
    MeasuredJob measured{job, brief_.selection.counted_s(job), *this, telemetry};
    if (is_explained) {
        explain(measured, selection);
    } else if (brief_.task == Task::jobs) {
        rows_.add(job, ticket, JobRow::of(measured));
    } else {
        if (brief_.dumps_jobs) rows_.add(job, ticket, JobRow::raw(measured));
        feed_alerts(measured);
    }
    if (measured.unmeasured() && job.ran() && job.state.phase == Phase::ended) ++totals_.unmeasured;
}

const TelemetryReadings* Analysis::telemetry_of(const Job& job, Ticket ticket) {
    const TelemetryReadings* fresh = readings_ ? readings_->of(job, ticket) : nullptr;
    const TelemetryReadings* stored = job.stored ? job.stored->telemetry() : nullptr;
    if (!fresh || !stored) return fresh ? fresh : stored;
    both_readings_ = *fresh;
    both_readings_.improve(*stored);
    return &both_readings_;
}

const Summary* Analysis::summary_of(const Job& job) {
    if (const OwnedSummary* running = supplements_.running_for(job)) return &running->lend(lent_summary_);
    if (job.stored && job.admin_comment == decoded_comment) return job.stored->summary();
    const SummaryDecoder::Result result = decoder_.decode(job.admin_comment);
    if (!result.problem.empty()) {
        totals_.damaged_summaries.add(reader_.file_of(ticket_), job.offset, result.complaint(job.id_text));
    }
    return result.summary;
}

std::vector<Groups> Analysis::take_groups() {
    std::vector<Groups> groups;
    groups.reserve(alerts_.size());
    for (Running& running : alerts_) groups.push_back(running.fold.take());
    return groups;
}

}  // namespace sluice
