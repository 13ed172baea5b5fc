#include "telemetry/reducer.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace sluice {
namespace {

constexpr std::size_t index_of(Channel channel) {
    return static_cast<std::size_t>(channel);
}

constexpr std::size_t utilization = index_of(Channel::utilization);
constexpr std::size_t engine = index_of(Channel::engine);
constexpr std::size_t memory = index_of(Channel::memory);
constexpr std::size_t power = index_of(Channel::power);

}  // namespace

Reducer::Reducer(std::string file, LogFormat format, const Attribution& attribution, const Floors& floors,
                 const TelemetrySettings& settings)
    : file_{std::move(file)},
      format_{format},
      attribution_{attribution},
      floors_{floors},
      max_gap_ms_{settings.max_gap_s * 1000},
      states_until_s_{settings.states_until_s},
      sums_power_{settings.sums_power},
      nodes_{attribution, max_gap_ms_} {}

Reducer::Series& Reducer::series(std::string_view node, std::string_view gpu) {
    const auto [entry, is_new] = series_.try_emplace(SeriesKey{std::string{node}, std::string{gpu}, format_});
    Series& series = entry->second;
    if (!is_new) return series;
    if (series_.size() > max_series_per_file) {
        fail("{} names more than the limit of {} GPUs; check its GPU column, or split it", file_, max_series_per_file);
    }
    series.key_ = &entry->first;
    series.jobs_ = &attribution_.on(node);
    series.granted_ = &attribution_.granted(entry->first.node, gpu);
    if (const auto floor = floors_.find(entry->first); floor != floors_.end()) {
        for (std::size_t i = 0; i < series.flows_.size(); ++i) series.flows_[i].floor_ms = floor->second[i];
    }
    return series;
}

void Reducer::extend(Track& track, std::int64_t time_ms, std::int64_t value) const {
    if (time_ms <= track.last_ms) return;
    if (track.samples++ == 0) track.first_ms = time_ms;
    if (time_ms - track.last_ms <= max_gap_ms_) {
        track.covered_ms += time_ms - track.last_ms;
    } else {
        track.unbroken_since_ms = time_ms;
    }
    if (value > 0) track.last_busy_ms = time_ms;
    track.last_ms = time_ms;
    track.sum += value;
    track.max = std::max(track.max, value);
}

void Reducer::find_owners(Series& series, std::int64_t time_ms, const Claim& claim) {
    Owners owners;
    owners.by_node = series.jobs_->sole_gpu_jobs().holder_at(time_ms, owners);
    owners.by_label =
        claim.label_hash != 0 ? claim.holder_at(time_ms, owners) : series.granted_->holder_at(time_ms, owners);
    const auto share_of = [&](const JobInterval* job) {
        return job && job->is_wanted && job->gpus > 0
                   ? &series.shares_.try_emplace(job->ticket, Share{job, {}, {}}).first->second
                   : nullptr;
    };
    Share* const labelled = share_of(owners.by_label);
    Share* const alone = share_of(owners.by_node);
    series.by_label_ = labelled ? &labelled->by_label : nullptr;
    series.by_node_ = alone ? &alone->by_node : nullptr;
    series.from_ms_ = owners.from_ms;
    series.until_ms_ = owners.until_ms;
    series.label_ = claim.label_hash;
}

void Reducer::end_stretch(Flow& flow) {
    const Stretch stretch = std::exchange(flow.stretch, {});
    if (stretch.samples == 0) return;
    flow.last_ms = stretch.last_ms;
    flow.seen += stretch.samples;
    for (Track* track : {&flow.kept, stretch.tracks[0], stretch.tracks[1]}) {
        if (!track) continue;
        track->samples += stretch.samples;
        track->sum += stretch.sum;
        track->max = std::max(track->max, stretch.max);
        if (track == &flow.kept) continue;
        track->covered_ms += stretch.last_ms - std::exchange(track->last_ms, stretch.last_ms);
        track->last_busy_ms = std::max(track->last_busy_ms, stretch.last_busy_ms);
    }
}

// Takes a sample that does not go on from a stretch, and begins one with it.
void Reducer::add_first(Series& series, Channel channel, std::int64_t time_ms, Maybe value, const Claim& claim) {
    Flow& flow = series.flows_[index_of(channel)];
    end_stretch(flow);
    // An exporter repeats each sample of a shared GPU, once for each of its jobs.
    const bool is_copy = time_ms == flow.last_ms && claim.label_hash != flow.last_label && time_ms != no_time;
    if (time_ms == no_time) {
        ++report_.untimed_samples;
    } else {
        const bool is_late = time_ms <= flow.last_ms && !is_copy;
        if (flow.first_ms == no_time) flow.first_ms = time_ms;
        flow.last_ms = std::max(flow.last_ms, time_ms);
        flow.last_label = claim.label_hash;
        if (is_late || time_ms <= flow.floor_ms) {
            flow.dropped += is_copy ? 0 : 1;
            return;
        }
    }
    if (!is_copy) ++flow.seen;
    if (!value) return;
    if (!is_copy) {
        ++flow.kept.samples;
        flow.kept.sum += *value;
        flow.kept.max = std::max(flow.kept.max, *value);
    }
    if (time_ms == no_time) return;
    if (time_ms < series.from_ms_ || time_ms >= series.until_ms_ || claim.label_hash != series.label_) {
        find_owners(series, time_ms, claim);
    }
    const auto track_in = [&](ByChannel<Track>* tracks) { return tracks ? &(*tracks)[index_of(channel)] : nullptr; };
    flow.stretch = {.until_ms = series.until_ms_,
                    .last_ms = time_ms,
                    .tracks = {track_in(series.by_label_), track_in(series.by_node_)}};
    for (Track* track : flow.stretch.tracks) {
        if (track) extend(*track, time_ms, *value);
    }
}

SeriesReport Reducer::summarise(const Series& series) {
    SeriesReport report;
    report.key = *series.key_;
    report.uuid = gpu_key(series.uuid);
    for (std::size_t i = 0; i < series.flows_.size(); ++i) {
        report.first_ms[i] = series.flows_[i].first_ms;
        report.last_ms[i] = series.flows_[i].last_ms;
        report.samples = std::max(report.samples, series.flows_[i].seen);
        report.dropped = std::max(report.dropped, series.flows_[i].dropped);
    }
    const Track& busy = series.flows_[series.flows_[utilization].kept.samples > 0 ? utilization : engine].kept;
    report.utilization_samples = busy.samples;
    report.sum_ppm = busy.sum;
    if (series.flows_[memory].kept.samples > 0) report.max_used_bytes = series.flows_[memory].kept.max << 10;
    series.jobs_->describe(report);
    return report;
}

void Reducer::collect_sums(const Series& series, std::int64_t node_gpus, Reduction& result) const {
    const auto add = [&](const JobInterval& job, const ByChannel<Track>& tracks, bool by_label, bool by_node) {
        const Track& busy = tracks[tracks[utilization].samples > 0 ? utilization : engine];
        const Maybe max_used_bytes = tracks[memory].samples > 0 ? Maybe{tracks[memory].max << 10} : std::nullopt;
        if (busy.samples == 0 && !max_used_bytes) return;
        std::vector<SeriesSums>& list = result.sums_by_host_rank[job.host_rank].gpus;
        if (list.empty() || list.back().key != *series.key_)
            list.push_back({*series.key_, gpu_key(series.uuid), series.total_bytes, {}});
        list.back().jobs.push_back({job.ticket, by_label, by_node, busy.samples, busy.sum, busy.first_ms, busy.last_ms,
                                    busy.covered_ms, busy.unbroken_since_ms, busy.last_busy_ms, max_used_bytes,
                                    tracks[power].samples, tracks[power].sum});
    };
    for (const auto& [ticket, share] : series.shares_) {
        const bool may_hold_node = share.job->gpus >= node_gpus && !report_.mixes_gpus;
        const bool same = may_hold_node && share.by_label == share.by_node;
        add(*share.job, share.by_label, true, same);
        if (may_hold_node && !same) add(*share.job, share.by_node, false, true);
    }
}

GpuState Reducer::state_of(const Series& series, const Sightings& sightings, std::int64_t node_gpus) const {
    GpuState state = series.tracker_.state();
    state.minor_number = series.minor_number;
    raise(state.process_until, attribution_.unknown_job_until(series.node(), series.key_->gpu, state.last_seen));
    for (const NodeJobs* jobs : {series.jobs_, &attribution_.anywhere()}) {
        for (const JobInterval* job : jobs->gpu_jobs()) {
            if (job->start_s > state.last_seen) continue;
            const auto share = series.shares_.find(job->ticket);
            const bool is_seen_here = share != series.shares_.end() && share->second.is_labelled();
            const auto seen = sightings.find({series.node(), job->ticket});
            const std::int64_t gpus_here = job->on_one_node ? std::max(1, job->gpus) : 1;
            if (!is_seen_here && seen != sightings.end() && seen->second >= gpus_here) continue;

            const bool had_it = is_seen_here || (job->on_one_node && job->gpus >= node_gpus);
            std::string_view user = job->id_and_user;
            const std::string id{take_until(user, ' ')};
            const auto own =
                std::tuple{job->is_running, Maybe{job->end_s}, had_it, id, std::string{user}, Maybe{job->start_s}};
            if (own > state.last_job()) state.last_job() = own;
        }
    }
    return state;
}

Reduction Reducer::finish() {
    std::map<std::string_view, std::int64_t> gpus_by_node;
    Sightings sightings;
    for (auto& [key, series] : series_) {
        for (Flow& flow : series.flows_) end_stretch(flow);
        ++gpus_by_node[key.node];
        if (!wants_moments()) continue;
        for (const auto& [ticket, share] : series.shares_) sightings[{key.node, ticket}] += share.is_labelled() ? 1 : 0;
    }
    Reduction result;
    for (const auto& [key, series] : series_) {
        report_.series.push_back(summarise(series));
        if (!series.tracker_.is_empty() && (!report_.mixes_gpus || format_ == LogFormat::smi_processes))
            report_.series.back().state = state_of(series, sightings, gpus_by_node[key.node]);
        collect_sums(series, gpus_by_node[key.node], result);
    }
    nodes_.finish(report_, result.sums_by_host_rank);
    report_.serves_jobs = !result.sums_by_host_rank.empty();
    result.report = std::move(report_);
    return result;
}

}  // namespace sluice
