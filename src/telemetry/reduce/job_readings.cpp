#include "telemetry/reduce/job_readings.hpp"

#include <algorithm>
#include <tuple>

#include <utility>
#include "model/host_list.hpp"
#include "telemetry/reduce/node_readings.hpp"
#include "telemetry/reduce/packed_sums.hpp"
#include "telemetry/reduce/profile_readings.hpp"

namespace sluice {
namespace {

// Elapsed leaves out the time that a job spent suspended. Less than a minute or a hundredth of it changes no figure.
bool was_suspended(const Job& job) {
    const std::int64_t stopped_s = job.run_end() - *job.start - *job.elapsed_s;
    return job.state.name == "SUSPENDED" || stopped_s > std::max<std::int64_t>(60, *job.elapsed_s / 100);
}

// Whether its figures are more than its sums give.
bool exceeds_sums(const TelemetryReadings* stored, const JobSums& sums) {
    return stored && (sums.is_empty() || sums.has_older_figures);
}

JobSums sums_in(const TelemetryReadings* stored) {
    return stored ? unpack_job(stored->sums) : JobSums{};
}

}  // namespace

JobReadings::JobReadings(Sums sums, LoggedNodes nodes, const TelemetrySettings& settings, Zone job_zone)
    : sums_{std::move(sums)},
      nodes_{std::move(nodes)},
      settings_{settings},
      lenient_settings_{settings},
      job_zone_{std::move(job_zone)} {
    lenient_settings_.min_coverage_ppm = 0;
    std::ranges::sort(sums_.nodes, {}, &PackedSums::record_id);
    for (const SeriesSums& series : sums_.gpus) {
        for (const PackedSums& job : series.jobs) entries_.push_back({&series, &job});
    }
    std::ranges::sort(entries_, {}, [](const Entry& entry) { return entry.sums->record_id; });
}

JobReadings::Placement JobReadings::place(const Job& job) const {
    Placement placement;
    const Interval run{*job.start * 1000, job.run_end() * 1000};
    for_each_host(job.node_list, [&](std::string_view host) {
        const auto found = nodes_.find(node_key(host));
        if (found == nodes_.end()) return;
        const LoggedNode& node = found->second;
        placement.is_logged |= run.within(node.span).length_ms() > 0;
        placement.has_wrong_clock |= node.fault == Unmeasured::clock;
        placement.has_bad_log |= node.fault == Unmeasured::bad_log;
    });
    return placement;
}

// The sums remember how many GPUs the logs have shown on their nodes.
bool JobReadings::holds_all_gpus(const Job& job) {
    std::int64_t gpus = 0;
    bool all_known = true;
    const bool has_nodes = for_each_host(job.node_list, [&](std::string_view host) {
        const std::string node{node_key(host)};
        const auto logged = nodes_.find(node);
        const auto on_node =
            std::ranges::equal_range(job_sums_.gpus, std::string_view{node}, {},
                                     [](const GpuSums& gpu) { return std::string_view{gpu.key.node}; });
        std::int64_t count = logged == nodes_.end() ? 0 : logged->second.gpus;
        for (const GpuSums& gpu : on_node) count = std::max(count, gpu.node_gpus);
        for (GpuSums& gpu : on_node) gpu.node_gpus = count;
        all_known = all_known && count > 0;
        gpus += count;
    });
    return has_nodes && all_known && gpus == job.gpus;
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

bool JobReadings::take_fresh(const Job& job, std::uint64_t record_id) {
    const auto gpus =
        std::ranges::equal_range(entries_, record_id, {}, [](const Entry& entry) { return entry.sums->record_id; });
    const auto nodes = std::ranges::equal_range(sums_.nodes, record_id, {}, &PackedSums::record_id);
    const bool has_sums = !gpus.empty() || !nodes.empty();
    if (!has_sums && (job.gpus <= 0 || !job.start || !job.ran())) return false;
    placement_ = place(job);
    job_sums_ = {};
    job_sums_.gpus.reserve(gpus.size());
    for (const Entry& entry : gpus) {
        GpuSums& gpu = job_sums_.gpus.emplace_back();
        gpu.key = entry.series->key;
        gpu.total_bytes = entry.series->total_bytes;
        unpack_samples(entry.sums->bytes, gpu);
    }
    for (const PackedSums& node : nodes) job_sums_.nodes.push_back(unpack_node(node.bytes));
    return has_sums || placement_.is_logged || placement_.has_wrong_clock || placement_.has_bad_log;
}

const TelemetryReadings& JobReadings::with_wrong_clock(const Job& job, const TelemetryReadings* stored) {
    TelemetryReadings reasons;
    if (job.gpus > 0) reasons.gpu_unmeasured = Unmeasured::clock;
    if (!job_sums_.nodes.empty()) reasons.cpu_unmeasured = Unmeasured::clock;
    if (!stored) return readings_ = reasons;
    readings_ = *with_profile(job, *stored);
    readings_.improve(reasons);
    return readings_;
}

const TelemetryReadings* JobReadings::of(const Job& job, std::uint64_t record_id, const TelemetryReadings* stored) {
    if (!take_fresh(job, record_id)) return nullptr;
    if (placement_.has_wrong_clock) return &with_wrong_clock(job, stored);
    JobSums kept = sums_in(stored);
    const bool is_older = exceeds_sums(stored, kept);
    job_sums_.append(std::move(kept));
    return &finish(job, stored, is_older);
}

const TelemetryReadings* JobReadings::corrected(const Job& job, std::uint64_t record_id,
                                                const TelemetryReadings* stored) {
    if (!stored) return of(job, record_id);
    if (!take_fresh(job, record_id)) return nullptr;
    if (placement_.has_wrong_clock) return &with_wrong_clock(job, stored);
    judge(job, settings_);
    const TelemetryReadings& fresh = readings_;
    JobSums kept = sums_in(stored);
    const bool is_older = exceeds_sums(stored, kept);
    TelemetryReadings rest = *stored;
    const auto drop = [&](NodeSums::Kind kind) {
        std::erase_if(kept.nodes, [&](const NodeSums& sums) { return sums.kind == kind; });
    };
    if (!fresh.gpus.empty() || (fresh.coverage_ppm > 0 && fresh.coverage_ppm >= settings_.min_coverage_ppm)) {
        kept.gpus.clear();
        rest.gpus.clear();
        rest.coverage_ppm.reset();
        rest.gpu_work_ms = 0;
        rest.gpu_unmeasured = Unmeasured::none;
    }
    if (fresh.cpu && !fresh.cpu->is_partial) rest.cpu.reset();
    if (fresh.memory_bytes) rest.memory_bytes.reset();
    if (fresh.memory_bytes || (fresh.cpu && !fresh.cpu->is_partial)) {
        drop(NodeSums::Kind::cgroup);
        drop(NodeSums::Kind::profile);
    }
    if (fresh.sent_bytes) {
        drop(NodeSums::Kind::port);
        rest.sent_bytes.reset();
    }
    // What was dropped may have given a figure that the fresh logs lack.
    const bool keeps_figure = (rest.cpu && fresh.memory_bytes) || (rest.memory_bytes && fresh.cpu);
    kept.unite(std::move(job_sums_));
    job_sums_ = std::move(kept);
    return &finish(job, &rest, is_older || keeps_figure);
}

const TelemetryReadings& JobReadings::united(const Job& job, const TelemetryReadings& own, bool has_more,
                                             std::vector<JobSums> others) {
    job_sums_ = sums_in(&own);
    const bool is_older = has_more || exceeds_sums(&own, job_sums_);
    for (JobSums& other : others) {
        job_sums_.unite(std::move(other));
        job_sums_.compact(grid_of(job), settings_.max_gap_s * 1000);
    }
    placement_ = {};
    return finish(job, &own, is_older);
}

// The stored figures stand, whatever coverage this run asks for. The profile is theirs if it gives the same means.
const TelemetryReadings* JobReadings::with_profile(const Job& job, const TelemetryReadings& stored) {
    if (!settings_.makes_profiles || keeps_sums_ || stored.gpus.empty() || stored.sums.empty() || !job.start ||
        !job.ran())
        return &stored;
    job_sums_ = sums_in(&stored);
    placement_ = {};
    const auto gives_stored_means = [&] {
        return std::ranges::equal(readings_.gpus, stored.gpus, {}, &GpuReading::utilization_ppm,
                                  &GpuReading::utilization_ppm);
    };
    judge(job, settings_);
    if (!gives_stored_means()) judge(job, lenient_settings_);
    if (!gives_stored_means()) return &stored;
    std::optional<JobProfile> profile = std::move(readings_.profile);
    readings_ = stored;
    readings_.profile = std::move(profile);
    return &readings_;
}

const TelemetryReadings& JobReadings::finish(const Job& job, const TelemetryReadings* stored, bool has_older_figures) {
    judge(job, settings_);
    job_sums_.has_older_figures = has_older_figures && readings_.improve(*stored);
    if (keeps_sums_) readings_.sums = pack_job(job_sums_);
    return readings_;
}

void JobReadings::judge(const Job& job, const TelemetrySettings& settings) {
    job_sums_.compact(grid_of(job), settings.max_gap_s * 1000);
    readings_.clear();
    if (job.gpus > 0) add_gpus(job, settings);
    if (!job_sums_.nodes.empty()) add_node_readings(job, job_sums_.nodes, settings, readings_);
}

void JobReadings::add_gpus(const Job& job, const TelemetrySettings& settings) {
    const bool is_ambiguous = has_ambiguous_start(job);
    const bool has_sums = !job_sums_.gpus.empty();
    Unmeasured& reason = readings_.gpu_unmeasured;
    std::vector<GpuSources> sources;
    if (has_sums) {
        sources = add_gpu_readings(job, job_sums_.gpus, holds_all_gpus(job) && !is_ambiguous, settings, readings_);
    } else if (placement_.is_logged) {
        reason = Unmeasured::unattributed;
    }
    const bool is_measured = reason == Unmeasured::none && !readings_.gpus.empty();
    if (has_sums && was_suspended(job)) {
        const std::int64_t work_ms = readings_.gpu_work_ms;
        readings_.clear();
        readings_.gpu_work_ms = work_ms;
        reason = is_ambiguous ? Unmeasured::ambiguous_time : Unmeasured::suspended;
    } else if (is_measured && settings.makes_profiles && !keeps_sums_) {
        readings_.profile = make_profile(job, std::move(sources), job_sums_.nodes, settings);
    } else if (!is_measured && placement_.has_bad_log) {
        readings_.watches.clear();
        reason = Unmeasured::bad_log;
    } else if (!is_measured && is_ambiguous && (placement_.is_logged || has_sums)) {
        reason = Unmeasured::ambiguous_time;
    }
}

}  // namespace sluice
