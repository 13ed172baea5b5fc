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
    array_requests.merge(std::move(other.array_requests));
    doubted.merge(other.doubted);
    nameless += other.nameless;
    keep_min(earliest, other.earliest);
    keep_max(latest, other.latest);
    damaged_summaries.merge(other.damaged_summaries);
    places.merge(other.places);
}

void JobTotals::add_span(const Segment& segment) {
    jobs += segment.rows;
    keep_min(earliest, segment.first_start);
    keep_max(latest, segment.reach.most);
}

Analysis::Analysis(const RunSpec& spec, const ExternalSummaries& external, JobReader& reader, JobReadings* readings)
    : spec_{spec}, external_{external}, reader_{reader}, readings_{readings} {
    for (const AlertSection& order : spec.alerts) {
        auto alert = order.make(spec.context);
        const Shape shape = alert->shape();
        const bool lists_nodes = alert->scope().lists_nodes();
        alerts_.push_back({std::move(alert), lists_nodes, Fold{shape, ids_}});
    }
}

bool Analysis::select(const Job& job, RecordId record_id, Checks checks) {
    ++totals_.jobs;
    keep_min(totals_.earliest, job.start ? job.start : job.submit);
    keep_max(totals_.latest, job.last_seen());
    if (!checks.that("it is in the window", spec_.selection.in_window(job))) return false;
    ++totals_.in_window;
    if (!checks.that("it is in the clusters and partitions of -M and -r", is_placed(job))) {
        note_misplaced(job);
        return false;
    }
    if (const Unmeasured doubt = job.doubt(); doubt != Unmeasured::none) [[unlikely]] {
        const UnmeasuredText& text = text_of(doubt);
        totals_.doubted.add(reader_.file_of(record_id), job.offset,
                            fmt::format("reports leave out job {}, as {}; {}", job.id_text, text.cause, text.remedy));
        if (spec_.task != Task::jobs) return checks.that("its record is neither a runaway nor misplaced", false);
    }
    ++totals_.selected;
    return true;
}

inline bool Analysis::is_placed(const Job& job) const {
    return spec_.selection.in_clusters(job) && spec_.selection.in_partitions(job);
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
    Explanation& explanation = explanations_.emplace_back(Explanation::of(job, spec_.context.trust_multi_gpu_peaks));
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
        if (spec_.context.needs_letters) {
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
    if (spec_.context.needs_letters && job.record().id.kind == JobId::Kind::array_task)
        totals_.array_requests.add(job, spec_.context.trust_multi_gpu_peaks);
}

inline void Analysis::count_if_unmeasured(const MeasuredJob& job) {
    if (job.unmeasured() != Unmeasured::none && job.record().ran() && job.record().state.phase == Phase::ended)
        totals_.unmeasured.add(job.unmeasured());
}

void Analysis::add(Job& job, RecordId record_id) {
    Trace selection;
    const bool is_explained =
        spec_.task == Task::explain && is_asked_for(job, spec_.explained_ids) && spec_.selection.in_clusters(job);
    if (!select(job, record_id, Checks{is_explained ? &selection : nullptr}) && !is_explained) return;
    spec_.selection.rename_partition(job);
    if (const StoredSummary* stored = external_.stored_for(job)) job.admin_comment = stored->text;
    record_id_ = record_id;
    const TelemetryReadings* telemetry = telemetry_of(job, record_id);
    MeasuredJob measured{job, spec_.selection.counted_s(job), *this, telemetry};
    if (is_explained) {
        explain(measured, selection);
    } else if (spec_.task == Task::jobs) {
        rows_.add(job, record_id, JobRow::of(measured));
    } else {
        if (spec_.dumps_jobs) rows_.add(job, record_id, JobRow::raw(measured));
        feed_alerts(measured);
    }
    count_if_unmeasured(measured);
}

const TelemetryReadings* Analysis::telemetry_of(const Job& job, RecordId record_id) {
    const TelemetryReadings* fresh = readings_ ? readings_->of(job, record_id) : nullptr;
    const TelemetryReadings* stored = job.stored ? job.stored->telemetry() : nullptr;
    if (!fresh || !stored) return fresh ? fresh : stored;
    both_readings_ = *fresh;
    both_readings_.improve(*stored);
    return &both_readings_;
}

const Summary* Analysis::summary_of(const Job& job) {
    if (const OwnedSummary* running = external_.running_for(job)) return &running->lend(lent_summary_);
    if (job.stored && job.admin_comment == decoded_comment) return job.stored->summary();
    const SummaryDecoder::Result result = decoder_.decode(job.admin_comment);
    if (!result.problem.empty()) {
        totals_.damaged_summaries.add(reader_.file_of(record_id_), job.offset, result.complaint(job.id_text));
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
