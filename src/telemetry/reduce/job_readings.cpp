#include "telemetry/reduce/job_readings.hpp"

#include <algorithm>
#include <tuple>

#include "model/host_list.hpp"
#include "telemetry/reduce/node_readings.hpp"

namespace sluice {
namespace {

template <class Item, class TicketOf>
std::span<const Item> with_ticket(const std::vector<Item>& sorted, std::uint64_t record_id, TicketOf ticket_of) {
    const auto begin = std::partition_point(sorted.begin(), sorted.end(),
                                            [&](const Item& item) { return ticket_of(item) < record_id; });
    return {begin, std::find_if(begin, sorted.end(), [&](const Item& item) { return ticket_of(item) != record_id; })};
}

// Elapsed leaves out the time that a job spent suspended. Less than a minute or a hundredth of it changes no figure.
bool was_suspended(const Job& job) {
    const std::int64_t stopped_s = job.run_end() - *job.start - *job.elapsed_s;
    return job.state.name == "SUSPENDED" || stopped_s > std::max<std::int64_t>(60, *job.elapsed_s / 100);
}

}  // namespace

JobReadings::JobReadings(Sums sums, LoggedNodes nodes, const TelemetrySettings& settings, Zone job_zone)
    : sums_{std::move(sums)}, nodes_{std::move(nodes)}, settings_{settings}, job_zone_{std::move(job_zone)} {
    std::sort(sums_.nodes.begin(), sums_.nodes.end(), goes_before);
    for (const SeriesSums& series : sums_.gpus) {
        for (const JobSums& job : series.jobs) entries_.push_back({&series, &job});
    }
    std::sort(entries_.begin(), entries_.end(), [](const GpuSums& a, const GpuSums& b) {
        return std::tie(a.sums->record_id, a.series->key, a.sums->first_ms) <
               std::tie(b.sums->record_id, b.series->key, b.sums->first_ms);
    });
}

JobReadings::Placement JobReadings::place(const Job& job) const {
    Placement placement;
    const Interval run{*job.start * 1000, job.run_end() * 1000};
    std::int64_t gpus = 0;
    bool all_known = true;
    const bool has_nodes = for_each_host(job.node_list, [&](std::string_view host) {
        const auto found = nodes_.find(node_key(host));
        all_known = all_known && found != nodes_.end() && found->second.gpus > 0;
        if (found == nodes_.end()) return;
        const LoggedNode& node = found->second;
        gpus += node.gpus;
        placement.is_logged |= run.within(node.span).length_ms() > 0;
        placement.has_wrong_clock |= node.fault == Unmeasured::clock;
        placement.has_bad_log |= node.fault == Unmeasured::bad_log;
    });
    placement.holds_all_gpus = has_nodes && all_known && gpus == job.gpus;
    return placement;
}

// A time in the hour that repeats is read as the earlier of the two. That is proved right only by an End which is not
// in doubt itself and fits Elapsed, or which could not fit any later Start.
bool JobReadings::has_ambiguous_start(const Job& job) const {
    const auto latest_reading = [&](std::int64_t time_s) {
        return job_zone_.to_epochs(job_zone_.to_wall(time_s)).last;
    };
    const std::int64_t later_start_s = latest_reading(*job.start);
    if (later_start_s == *job.start) return false;
    return !job.end || later_start_s + *job.elapsed_s <= latest_reading(*job.end) + 60;
}

const TelemetryReadings* JobReadings::of(const Job& job, std::uint64_t record_id) {
    const auto gpus = with_ticket(entries_, record_id, [](const GpuSums& entry) { return entry.sums->record_id; });
    const auto nodes = with_ticket(sums_.nodes, record_id, [](const NodeSums& sums) { return sums.record_id; });
    const bool has_sums = !gpus.empty() || !nodes.empty();
    if (!has_sums && (job.gpus <= 0 || !job.start || !job.ran())) return nullptr;
    const Placement placement = place(job);
    if (!has_sums && !placement.is_logged && !placement.has_wrong_clock && !placement.has_bad_log) return nullptr;
    readings_.clear();
    if (placement.has_wrong_clock) {
        if (job.gpus > 0) readings_.gpu_unmeasured = Unmeasured::clock;
        if (!nodes.empty()) readings_.cpu_unmeasured = Unmeasured::clock;
        return &readings_;
    }
    if (job.gpus > 0) add_gpus(job, gpus, placement);
    if (!nodes.empty()) add_node_readings(job, nodes, settings_, readings_);
    return &readings_;
}

void JobReadings::add_gpus(const Job& job, std::span<const GpuSums> entries, const Placement& placement) {
    const bool is_ambiguous = has_ambiguous_start(job);
    Unmeasured& reason = readings_.gpu_unmeasured;
    if (!entries.empty()) {
        job_entries_.assign(entries.begin(), entries.end());
        add_gpu_readings(job, job_entries_, placement.holds_all_gpus && !is_ambiguous, settings_, readings_);
    } else if (placement.is_logged) {
        reason = Unmeasured::unattributed;
    }
    const bool is_measured = reason == Unmeasured::none && !readings_.gpus.empty();
    if (!entries.empty() && was_suspended(job)) {
        const std::int64_t work_ms = readings_.gpu_work_ms;
        readings_.clear();
        readings_.gpu_work_ms = work_ms;
        reason = is_ambiguous ? Unmeasured::ambiguous_time : Unmeasured::suspended;
    } else if (!is_measured && placement.has_bad_log) {
        readings_.watches.clear();
        reason = Unmeasured::bad_log;
    } else if (!is_measured && is_ambiguous && placement.is_logged) {
        reason = Unmeasured::ambiguous_time;
    }
}

}  // namespace sluice
