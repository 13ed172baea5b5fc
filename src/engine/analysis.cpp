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
    unmeasured.merge(other.unmeasured);
    for (std::size_t i = 0; i < sections.size(); ++i) {
        sections[i].jobs += other.sections.at(i).jobs;
        sections[i].users.merge(other.sections[i].users);
        sections[i].unmeasured.merge(other.sections[i].unmeasured);
    }
    array_fits.merge(std::move(other.array_fits));
    doubted.merge(other.doubted);
    nameless += other.nameless;
    reduce(earliest, other.earliest);
    raise(latest, other.latest);
    damaged_summaries.merge(other.damaged_summaries);
    places.merge(other.places);
}

void JobTotals::add_span(const Segment& segment) {
    jobs += segment.rows;
    reduce(earliest, segment.first_start);
    raise(latest, segment.reach.most);
}

Analysis::Analysis(const Brief& brief, const Supplements& supplements, JobReader& reader, JobReadings* readings)
    : brief_{brief}, supplements_{supplements}, reader_{reader}, readings_{readings} {
    for (const AlertOrder& order : brief.alerts) {
        auto alert = order.make(brief.circumstances);
        const Shape shape = alert->shape();
        const bool lists_nodes = alert->scope().lists_nodes();
        alerts_.push_back({std::move(alert), lists_nodes, Fold{shape, ids_}});
    }
}

bool Analysis::select(const Job& job, Ticket ticket, Checks checks) {
    ++totals_.jobs;
    reduce(totals_.earliest, job.start ? job.start : job.submit);
    raise(totals_.latest, job.last_seen());
    if (!checks.that("it is in the window", brief_.selection.in_window(job))) return false;
    ++totals_.in_window;
    if (!checks.that("it is in the clusters and partitions of -M and -r", is_placed(job))) {
        note_misplaced(job);
        return false;
    }
    if (const Unmeasured doubt = job.doubt(); doubt != Unmeasured::none) [[unlikely]] {
        const UnmeasuredText& text = text_of(doubt);
        totals_.doubted.add(reader_.file_of(ticket), job.offset,
                            fmt::format("reports leave out job {}, as {}; {}", job.id_text, text.cause, text.remedy));
        if (brief_.task != Task::jobs) return checks.that("its record is neither a runaway nor misplaced", false);
    }
    ++totals_.selected;
    return true;
}

inline bool Analysis::is_placed(const Job& job) const {
    return brief_.selection.in_clusters(job) && brief_.selection.in_partitions(job);
}

// Only to explain an empty result.
void Analysis::note_misplaced(const Job& job) {
    if (totals_.selected == 0 && totals_.in_window < 10'000 && totals_.places.size() < most_places) {
        totals_.places.insert(fmt::format("{}/{}", job.cluster, job.partition));
    }
}

const std::vector<Analysis::Running*>& Analysis::alerts_covering(const Job& job) {
    if (ids_.queue < alerts_by_queue_.size()) return alerts_by_queue_[ids_.queue];
    totals_.places.insert(fmt::format("{}/{}", job.cluster, job.partition));
    std::vector<Running*>& covering = alerts_by_queue_.emplace_back();
    for (Running& running : alerts_) {
        if (running.alert->scope().covers_queue(job)) covering.push_back(&running);
    }
    return covering;
}

inline bool Analysis::is_for_alerts(const MeasuredJob& job, Checks checks) {
    const Job& record = job.record();
    if (!checks.that("it ran in the window", record.state.phase == Phase::pending || job.counted_s() != 0))
        return false;
    if (!checks.that("it has a user", !record.user.empty())) {
        ++totals_.nameless;
        return false;
    }
    return true;
}

inline void Analysis::identify(const Job& job) {
    roster_.identify(job, ids_);
}

// As `feed_alerts`, with each alert's tests recorded.
void Analysis::explain(MeasuredJob& job, const Trace& selection) {
    Explanation& explanation =
        explanations_.emplace_back(Explanation::of(job, brief_.circumstances.trust_multi_gpu_peaks));
    Trace common = selection;
    const Checks checks{&common};
    bool is_fed = common.checks.back().passed && is_for_alerts(job, checks);
    // Queues are numbered as they are met.
    if (is_fed) identify(job.record());
    if (is_fed) alerts_covering(job.record());
    is_fed = is_fed && checks.that("it has started", job.record().state.phase != Phase::pending);
    for (Running& running : alerts_) {
        job.trace_into(&explanation.verdicts.emplace_back(Verdict{common}).of_job);
        if (is_fed && running.alert->scope().covers(job)) running.alert->add(job, running.fold);
    }
    job.trace_into(nullptr);
}

inline void Analysis::feed(const std::vector<Running*>& alerts, const MeasuredJob& job) {
    const bool is_pending = job.record().state.phase == Phase::pending;
    for (Running* running : alerts) {
        if (running->lists_nodes && !running->alert->scope().covers_nodes(job)) continue;
        ++running->totals.jobs;
        if (brief_.circumstances.needs_letters) {
            if (ids_.user >= running->has_user.size()) running->has_user.resize(std::size_t{ids_.user} + 1);
            if (!running->has_user[ids_.user]) running->totals.users.emplace(job.record().user);
            running->has_user[ids_.user] = true;
        }
        if (is_pending) {
            running->alert->add_pending(job, running->fold);
        } else {
            running->alert->add(job, running->fold);
        }
    }
}

inline void Analysis::feed_alerts(const MeasuredJob& job) {
    if (!is_for_alerts(job, Checks{})) return;
    identify(job.record());
    const std::vector<Running*>& covering = alerts_covering(job.record());
    for (const Running* running : covering) running->fold.prefetch();
    feed(covering, job);
    if (brief_.circumstances.needs_letters && job.record().id.kind == JobId::Kind::array_task)
        totals_.array_fits.add(job, brief_.circumstances.trust_multi_gpu_peaks);
}

inline void Analysis::count_if_unmeasured(const MeasuredJob& job) {
    if (job.unmeasured() != Unmeasured::none && job.record().ran() && job.record().state.phase == Phase::ended)
        totals_.unmeasured.add(job.unmeasured());
}

void Analysis::add(Job& job, Ticket ticket) {
    Trace selection;
    const bool is_explained =
        brief_.task == Task::explain && is_asked_for(job, brief_.explained_ids) && brief_.selection.in_clusters(job);
    if (!select(job, ticket, Checks{is_explained ? &selection : nullptr}) && !is_explained) return;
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
    count_if_unmeasured(measured);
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
    for (Running& running : alerts_) {
        groups.push_back(running.fold.take());
        running.totals.unmeasured = running.fold.unmeasured;
        totals_.sections.push_back(std::move(running.totals));
    }
    return groups;
}

}  // namespace sluice
