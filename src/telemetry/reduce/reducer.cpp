#include "telemetry/reduce/reducer.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace sluice {
namespace {

// Months of a GPU that keeps starting and stopping, and far more than it takes to judge a clock.
constexpr std::size_t most_work_spans = 4096;
constexpr std::size_t most_strays = 1000;

bool is_stray(const std::vector<StraySamples>& strays, std::int64_t last_ms, std::int64_t time_ms) {
    return std::any_of(strays.begin(), strays.end(),
                       [&](const StraySamples& each) { return each.holds(last_ms, time_ms); });
}

}  // namespace

Reducer::Reducer(std::string file, TelemetryFormat format, const Attribution& attribution,
                 const CoveredUntil& covered_until, const TelemetrySettings& settings, Corrections* corrections)
    : file_{std::move(file)},
      format_{format},
      attribution_{attribution},
      covered_until_{covered_until},
      max_gap_ms_{settings.max_gap_s * 1000},
      settings_{settings},
      corrections_{corrections},
      nodes_{attribution, max_gap_ms_} {}

Reducer::Series& Reducer::series(std::string_view node, std::string_view gpu, std::string_view uuid) {
    SeriesKey key{std::string{node}, std::string{gpu}, format_};
    std::string id = gpu_key(uuid);
    // Lines without a UUID and lines with one are about the same GPU, as long as no second UUID turns up.
    if (const auto known = series_.lower_bound(key);
        known != series_.end() && known->first.node == node && known->first.gpu == gpu) {
        Series& series = known->second;
        if (series.uuid_.empty() && !id.empty()) identify(series, id);
        if (id.empty() || id == series.uuid_) return series;
    }
    key.uuid = id;
    const auto [entry, is_new] = series_.try_emplace(std::move(key));
    Series& series = entry->second;
    if (!is_new) return series;
    if (series_.size() > max_series_per_file) {
        fail("{} names more than the limit of {} GPUs; check its GPU column, or split it", file_, max_series_per_file);
    }
    series.key_ = &entry->first;
    series.is_part_of_card_ = entry->first.is_part_of_card();
    series.jobs_ = &attribution_.on(node);
    identify(series, std::move(id));
    flow_of(series, Channel::power).busy_above = settings_.working_power_mw;
    if (corrections_ && corrections_->by_series.contains(entry->first))
        series.corrections_ = corrections_->by_series[entry->first];
    if (const auto floor = covered_until_.find(entry->first); floor != covered_until_.end()) {
        for (std::size_t i = 0; i < series.flows_.size(); ++i) series.flows_[i].floor_ms = floor->second[i];
    }
    return series;
}

void Reducer::identify(Series& series, std::string uuid) const {
    series.uuid_ = std::move(uuid);
    // The parts of a card share its UUID.
    series.granted_ =
        &attribution_.granted(series.node(), series.key_->gpu, series.is_part_of_card_ ? "" : series.uuid_);
    series.until_ms_ = series.from_ms_;
}

void Reducer::note_percent(Series& series) {
    series.corrections_.is_in_percent = true;
    if (!corrections_ || corrections_->is_final) return;
    corrections_->by_series[*series.key_].is_in_percent = true;
    corrections_->has_news = true;
}

void Reducer::extend(Track& track, std::int64_t time_ms, std::int64_t value, bool is_busy) const {
    if (time_ms <= track.last_ms) return;
    if (track.samples++ == 0) track.first_ms = time_ms;
    if (time_ms - track.last_ms <= max_gap_ms_) {
        track.covered_ms += time_ms - track.last_ms;
    } else {
        track.unbroken_since_ms = time_ms;
    }
    if (is_busy) {
        track.last_busy_ms = time_ms;
        ++track.busy_samples;
    }
    track.last_ms = time_ms;
    track.sum += value;
    track.max = std::max(track.max, value);
}

void Reducer::find_owners(Series& series, std::int64_t time_ms, const LabelMatch& claim) {
    if (time_ms >= series.from_ms_ && time_ms < series.until_ms_ && claim.label_hash == series.label_) return;
    Owners owners;
    owners.by_node = series.jobs_->sole_gpu_jobs().holder_at(time_ms, owners);
    if (owners.by_node && !claim.admits(*owners.by_node)) owners.by_node = nullptr;
    owners.by_label =
        claim.label_hash != 0 ? claim.holder_at(time_ms, owners) : series.granted_->holder_at(time_ms, owners);
    const auto share_of = [&](const JobInterval* job) {
        return job && job->is_wanted && job->gpus > 0
                   ? &series.shares_.try_emplace(job->record_id, OpenSums{job, {}, {}}).first->second
                   : nullptr;
    };
    OpenSums* const labelled = share_of(owners.by_label);
    OpenSums* const alone = share_of(owners.by_node);
    series.by_label_ = labelled ? &labelled->by_label : nullptr;
    series.by_node_ = alone ? &alone->by_node : nullptr;
    series.from_ms_ = owners.from_ms;
    series.until_ms_ = owners.until_ms;
    series.label_ = claim.label_hash;
    series.shows_owners |= claim.label_hash != 0;
}

void Reducer::end_stretch(Flow& flow) {
    const Stretch stretch = std::exchange(flow.stretch, {});
    if (stretch.samples == 0) return;
    flow.order.add_unbroken(stretch.samples, stretch.last_ms);
    flow.seen += stretch.samples;
    for (Track* track : {&flow.kept, stretch.tracks[0], stretch.tracks[1]}) {
        if (!track) continue;
        track->samples += stretch.samples;
        track->sum += stretch.sum;
        track->max = std::max(track->max, stretch.max);
        if (track == &flow.kept) continue;
        track->covered_ms += stretch.last_ms - std::exchange(track->last_ms, stretch.last_ms);
        track->busy_samples += stretch.busy_samples;
        if (stretch.busy_samples > 0) track->last_busy_ms = flow.last_busy_ms;
    }
}

bool Reducer::takes_in_order(Series& series, Flow& flow, std::int64_t time_ms) {
    if (is_stray(series.corrections_.strays, flow.order.last_ms(), time_ms)) return false;
    if (time_ms > flow.order.last_ms()) {
        flow.order.add(time_ms, max_gap_ms_);
        return true;
    }
    if (!corrections_ || corrections_->is_final) return false;
    if (const auto strays = flow.order.add_late(time_ms)) {
        std::vector<StraySamples>& known = corrections_->by_series[*series.key_].strays;
        if (known.size() < most_strays) known.push_back(*strays);
        corrections_->has_news = true;
    }
    return false;
}

void Reducer::note_work(Flow& flow, Channel channel, std::int64_t time_ms) const {
    const std::int64_t before_ms = std::exchange(flow.last_busy_ms, time_ms);
    if (channel > Channel::engine || time_ms - before_ms <= max_gap_ms_) return;
    if (flow.work.size() == most_work_spans)
        flow.work.erase(flow.work.begin(), flow.work.begin() + most_work_spans / 2);
    if (!flow.work.empty()) flow.work.back().until_ms = before_ms;
    flow.work.push_back({time_ms, time_ms});
}

// One more job has turned up for a sample. Those before it give up their part of what it gets.
std::int64_t Reducer::share_power(Flow& flow, std::int64_t milliwatts) {
    const std::int64_t before = std::ssize(flow.sharers);
    const std::int64_t share = milliwatts / (before + 1);
    for (const auto& tracks : flow.sharers) {
        for (Track* track : tracks) {
            if (track) track->sum = std::max<std::int64_t>(0, track->sum - (milliwatts / before - share));
        }
    }
    return share;
}

// Takes a sample that does not go on from a stretch, and begins one with it.
void Reducer::add_first(Series& series, Channel channel, std::int64_t time_ms, Maybe value, const LabelMatch& claim) {
    Flow& flow = flow_of(series, channel);
    const std::array<Track*, 2> last_tracks = flow.stretch.tracks;
    const bool had_label = flow.last_label != 0;
    end_stretch(flow);
    // An exporter repeats each sample of a shared GPU, once for each of its jobs.
    const bool is_copy = time_ms == flow.order.last_ms() && claim.label_hash != flow.last_label && time_ms != no_time;
    if (time_ms == no_time) {
        ++report_.untimed_samples;
    } else {
        flow.last_label = claim.label_hash;
        if (!(is_copy || takes_in_order(series, flow, time_ms)) || time_ms <= flow.floor_ms) {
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
    const bool is_busy = channel != Channel::memory && *value > flow.busy_above;
    if (is_busy) note_work(flow, channel, time_ms);
    if (!is_copy) flow.sharers.clear();
    if (channel == Channel::power && is_copy && had_label && claim.label_hash != 0) {
        flow.sharers.push_back(last_tracks);
        value = share_power(flow, *value);
    }
    find_owners(series, time_ms, claim);
    const auto track_in = [&](Tracks* tracks) {
        return tracks ? &tracks->channels[static_cast<std::size_t>(channel)] : nullptr;
    };
    flow.stretch = {.until_ms = series.until_ms_,
                    .last_ms = time_ms,
                    .tracks = {track_in(series.by_label_), track_in(series.by_node_)}};
    for (Track* track : flow.stretch.tracks) {
        if (track) extend(*track, time_ms, *value, is_busy);
    }
}

void Reducer::add_work(Series& series, std::int64_t time_ms, std::int64_t ppm, const LabelMatch& claim) {
    const Flow& first = flow_of(series, Channel::utilization);
    const Flow& second = flow_of(series, Channel::engine);
    const std::int64_t reached_ms =
        std::max({first.order.last_ms(), first.stretch.last_ms, second.order.last_ms(), second.stretch.last_ms});
    if (time_ms <= std::max(first.floor_ms, second.floor_ms) ||
        is_stray(series.corrections_.strays, reached_ms, time_ms))
        return;
    find_owners(series, time_ms, claim);
    for (Tracks* tracks : {series.by_label_, series.by_node_}) {
        if (!tracks || time_ms < tracks->activity.last_ms) continue;
        Activity& activity = tracks->activity;
        if (time_ms > activity.last_ms) activity = {activity.samples + 1, activity.sum_ppm, time_ms, 0};
        activity.sum_ppm += std::max<std::int64_t>(0, ppm - activity.last_ppm);
        activity.last_ppm = std::max(activity.last_ppm, ppm);
    }
}

void Reducer::add_unit_sample(Series& series, GpuUnit /*unit*/, std::int64_t time_ms, std::int64_t ppm, const LabelMatch& claim) const {
    if (settings_.makes_profiles && ppm >= least_activity_ppm) add_work(series, time_ms, ppm, claim);
}

void Reducer::track_state(Series& series, GpuSnapshot moment) const {
    if (moment.time_ms == no_time || moment.time_ms / 1000 > settings_.states_until_s) return;
    if (is_stray(series.corrections_.strays, series.tracker_.last_ms(), moment.time_ms)) return;
    if (!series.is_part_of_card_ && moment.power_mw > flow_of(series, Channel::power).busy_above)
        moment.activity_ppm = full_ppm;
    // Some exporters give 0 for every part of a card.
    if (series.is_part_of_card_ && flow_of(series, Channel::utilization).last_busy_ms == no_time)
        moment.utilization_ppm.reset();
    series.tracker_.add(moment, max_gap_ms_ / 1000);
}

}  // namespace sluice
