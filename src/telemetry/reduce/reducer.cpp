#include "telemetry/reduce/reducer.hpp"

#include <algorithm>
#include <utility>

#include <limits>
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

GpuSignal signal_of(Channel channel) {
    return static_cast<GpuSignal>(channel);
}

// `value` is the sum of some samples, or for memory their peak.
SumBin bin_of(GpuSignal signal, std::int64_t samples, std::int64_t value, bool has_work) {
    if (signal == GpuSignal::memory) return {1, (value + memory_bin_kib - 1) / memory_bin_kib};
    if (signal == GpuSignal::sm || signal == GpuSignal::tensor)
        return {samples, (value + unit_bin_ppm / 2) / unit_bin_ppm};
    return {samples, value, has_work && signal != GpuSignal::engine ? 1 : 0};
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
      nodes_{attribution, covered_until, settings, counted_} {}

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

void Reducer::extend(Tracks& tracks, GpuSignal signal, std::int64_t time_ms, std::int64_t value, bool is_busy) const {
    SignalSums& sums = tracks.sums[signal];
    const std::int64_t last_ms = sums.spans.empty() ? no_time : sums.spans.back().last_ms;
    if (time_ms <= last_ms) return;
    if (time_ms - last_ms <= max_gap_ms_) {
        sums.spans.back().last_ms = time_ms;
    } else {
        sums.spans.push_back({time_ms, time_ms});
        sums.limit_spans(max_gap_ms_);
    }
    ++sums.samples;
    sums.total = signal == GpuSignal::memory ? std::max(sums.total, value) : sums.total + value;
    if (is_busy) sums.note_busy(1, time_ms, time_ms);
    tracks.grid.add(sums.bins, time_ms, bin_of(signal, 1, value, is_busy), rule_of(signal));
}

Reducer::Tracks* Reducer::tracks_of(Series& series, const JobInterval* job, bool by_label) {
    if (!job || !job->is_wanted || job->gpus <= 0) return nullptr;
    OpenSums& share = series.shares_[job->record_id];
    share.job = job;
    std::unique_ptr<Tracks>& tracks = by_label ? share.by_label : share.by_node;
    if (tracks) return tracks.get();
    tracks = std::make_unique<Tracks>();
    if (settings_.makes_profiles) tracks->grid = {job->start_s, job->end_s, job->is_running};
    if (const JobSums* counted = counted_.of(*job)) {
        const SeriesKey key{series.node(), series.key_->gpu, format_, series.uuid_};
        const auto gpu = std::ranges::find_if(counted->gpus, [&](const GpuSums& each) { return each.is_of(key); });
        if (gpu != counted->gpus.end()) tracks->counted = by_label ? &gpu->by_label : &gpu->by_node;
    }
    return tracks.get();
}

void Reducer::find_owners(Series& series, std::int64_t time_ms, const LabelMatch& claim) {
    if (time_ms >= series.from_ms_ && time_ms < series.until_ms_ && claim.label_hash == series.label_) return;
    Owners owners;
    owners.by_node = series.jobs_->sole_gpu_jobs().holder_at(time_ms, owners);
    if (owners.by_node && !claim.admits(*owners.by_node)) owners.by_node = nullptr;
    owners.by_label =
        claim.label_hash != 0 ? claim.holder_at(time_ms, owners) : series.granted_->holder_at(time_ms, owners);
    series.by_label_ = tracks_of(series, owners.by_label, true);
    series.by_node_ = tracks_of(series, owners.by_node, false);
    series.from_ms_ = owners.from_ms;
    series.until_ms_ = owners.until_ms;
    series.label_ = claim.label_hash;
    series.shows_jobs |= claim.label_hash != 0;
}

// It lasts while its samples have the same owners, fall into the same bins, and are all new to a store or all not.
void Reducer::begin_stretch(Series& series, Channel channel, std::int64_t time_ms, std::int64_t value, bool is_busy) {
    const GpuSignal signal = signal_of(channel);
    Stretch& stretch = flow_of(series, channel).stretch;
    stretch = {.until_ms = series.until_ms_,
               .last_ms = time_ms,
               .most_idle_ms = channel <= Channel::engine ? max_gap_ms_ : std::numeric_limits<std::int64_t>::max(),
               .tracks = {series.by_label_, series.by_node_}};
    for (Tracks*& tracks : stretch.tracks) {
        if (!tracks) continue;
        tracks->is_seen = true;
        const SpanAnswer counted = tracks->has_counted(signal, time_ms);
        stretch.until_ms = std::min(stretch.until_ms, counted.until_ms);
        if (counted.is_inside) {
            tracks = nullptr;
            continue;
        }
        stretch.until_ms = std::min(stretch.until_ms, tracks->grid.next_edge_ms(time_ms));
        extend(*tracks, signal, time_ms, value, is_busy);
        if (tracks->sums[signal].busy_samples == 0) stretch.most_idle_ms = -1;
    }
}

void Reducer::end_stretch(Flow& flow, Channel channel) {
    const Stretch stretch = std::exchange(flow.stretch, {});
    if (stretch.samples == 0) return;
    flow.order.add_unbroken(stretch.samples, stretch.last_ms);
    flow.seen += stretch.samples;
    flow.kept = {flow.kept.samples + stretch.samples, flow.kept.sum + stretch.sum,
                 std::max(flow.kept.max, stretch.max)};
    const GpuSignal signal = signal_of(channel);
    const bool is_peak = channel == Channel::memory;
    const SumBin bin = bin_of(signal, stretch.samples, is_peak ? stretch.max : stretch.sum, stretch.busy_samples > 0);
    for (Tracks* tracks : stretch.tracks) {
        if (!tracks) continue;
        SignalSums& sums = tracks->sums[signal];
        sums.samples += stretch.samples;
        sums.total = is_peak ? std::max(sums.total, stretch.max) : sums.total + stretch.sum;
        sums.spans.back().last_ms = std::max(sums.spans.back().last_ms, stretch.last_ms);
        if (stretch.busy_samples > 0) sums.note_busy(stretch.busy_samples, flow.last_busy_ms, flow.last_busy_ms);
        tracks->grid.add(sums.bins, stretch.last_ms, bin, rule_of(signal));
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
std::int64_t Reducer::share_power(Flow& flow, std::int64_t time_ms, std::int64_t milliwatts) {
    const std::int64_t before = std::ssize(flow.sharers);
    const std::int64_t share = milliwatts / (before + 1);
    const std::int64_t given_up = milliwatts / before - share;
    for (const TrackPair& pair : flow.sharers) {
        for (Tracks* tracks : pair) {
            if (!tracks) continue;
            SignalSums& sums = tracks->sums[GpuSignal::power];
            sums.total = std::max<std::int64_t>(0, sums.total - given_up);
            tracks->grid.add(sums.bins, time_ms, {0, -given_up}, BinRule::sum);
        }
    }
    return share;
}

// Takes a sample that does not go on from a stretch, and begins one with it.
void Reducer::add_first(Series& series, Channel channel, std::int64_t time_ms, Maybe value, const LabelMatch& claim) {
    Flow& flow = flow_of(series, channel);
    const TrackPair last_tracks = flow.stretch.tracks;
    const bool had_label = flow.last_label != 0;
    end_stretch(flow, channel);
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
        flow.kept.sum += channel == Channel::memory ? 0 : *value;
        flow.kept.max = std::max(flow.kept.max, *value);
    }
    if (time_ms == no_time) return;
    const bool is_busy = channel != Channel::memory && *value > flow.busy_above;
    if (is_busy) note_work(flow, channel, time_ms);
    if (!is_copy) flow.sharers.clear();
    if (channel == Channel::power && is_copy && had_label && claim.label_hash != 0) {
        flow.sharers.push_back(last_tracks);
        value = share_power(flow, time_ms, *value);
    }
    find_owners(series, time_ms, claim);
    begin_stretch(series, channel, time_ms, *value, is_busy);
}

// For the signals that are no channels, and so go by the order and the floors of those that show use.
bool Reducer::is_dropped(Series& series, std::int64_t time_ms) {
    const Flow& first = flow_of(series, Channel::utilization);
    const Flow& second = flow_of(series, Channel::engine);
    if (time_ms <= std::max(first.floor_ms, second.floor_ms)) return true;
    if (series.corrections_.strays.empty()) return false;
    const std::int64_t reached_ms =
        std::max({first.order.last_ms(), first.stretch.last_ms, second.order.last_ms(), second.stretch.last_ms});
    return is_stray(series.corrections_.strays, reached_ms, time_ms);
}

void Reducer::add_work(Series& series, std::int64_t time_ms, std::int64_t ppm, const LabelMatch& claim) {
    if (is_dropped(series, time_ms)) return;
    find_owners(series, time_ms, claim);
    for (Tracks* tracks : {series.by_label_, series.by_node_}) {
        if (!tracks) continue;
        tracks->is_seen = true;
        SignalSums& sums = tracks->sums[GpuSignal::activity];
        if (time_ms < sums.last_busy_ms || tracks->has_counted(GpuSignal::activity, time_ms).is_inside) continue;
        if (time_ms > sums.last_busy_ms) {
            if (time_ms >= tracks->activity_edge_ms) {
                tracks->activity_edge_ms = tracks->grid.next_edge_ms(time_ms);
                tracks->grid.add(sums.bins, time_ms, {0, 0, 1}, BinRule::sum);
            }
            if (sums.samples++ == 0) sums.first_busy_ms = time_ms;
            sums.last_busy_ms = time_ms;
            tracks->last_activity_ppm = 0;
        }
        sums.total += std::max<std::int64_t>(0, ppm - tracks->last_activity_ppm);
        tracks->last_activity_ppm = std::max(tracks->last_activity_ppm, ppm);
    }
}

void Reducer::add_unit_sample(Series& series, GpuUnit unit, std::int64_t time_ms, std::int64_t ppm,
                              const LabelMatch& claim) {
    if (is_dropped(series, time_ms)) return;
    find_owners(series, time_ms, claim);
    const GpuSignal signal = unit == GpuUnit::sm ? GpuSignal::sm : GpuSignal::tensor;
    for (Tracks* tracks : {series.by_label_, series.by_node_}) {
        if (tracks && !tracks->has_counted(signal, time_ms).is_inside) extend(*tracks, signal, time_ms, ppm, false);
    }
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
