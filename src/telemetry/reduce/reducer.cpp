#include "telemetry/reduce/reducer.hpp"

#include <algorithm>
#include <limits>
#include <utility>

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

// A stretch lasts while its samples have the same owners, fall into the same bins, and are all new to a store or all
// not.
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

// Jobs that share a GPU get equal parts of its power. When a sample is repeated for one more job, the earlier jobs'
// parts shrink.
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
void Reducer::add_first(Series& series, Channel channel, std::int64_t time_ms, Maybe value, const LabelMatch& match) {
    Flow& flow = flow_of(series, channel);
    const TrackPair last_tracks = flow.stretch.tracks;
    const bool had_label = flow.last_label != 0;
    end_stretch(flow, channel);
    // An exporter repeats each sample of a shared GPU, once for each of its jobs.
    const bool is_copy = time_ms == flow.order.last_ms() && match.label_hash != flow.last_label && time_ms != no_time;
    if (time_ms == no_time) {
        ++report_.untimed_samples;
    } else {
        flow.last_label = match.label_hash;
        if (!(is_copy || takes_in_order(series, flow, time_ms)) || time_ms <= flow.covered_until_ms) {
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
    if (channel == Channel::power && is_copy && had_label && match.label_hash != 0) {
        flow.sharers.push_back(last_tracks);
        value = share_power(flow, time_ms, *value);
    }
    find_owners(series, time_ms, match);
    begin_stretch(series, channel, time_ms, *value, is_busy);
}

// Activity, SM and tensor samples have no order of their own. They are dropped where those of utilization would be.
bool Reducer::is_dropped(Series& series, std::int64_t time_ms) {
    const Flow& first = flow_of(series, Channel::utilization);
    const Flow& second = flow_of(series, Channel::engine);
    if (time_ms <= std::max(first.covered_until_ms, second.covered_until_ms)) return true;
    if (series.corrections_.strays.empty()) return false;
    const std::int64_t reached_ms =
        std::max({first.order.last_ms(), first.stretch.last_ms, second.order.last_ms(), second.stretch.last_ms});
    return is_stray(series.corrections_.strays, reached_ms, time_ms);
}

void Reducer::add_work(Series& series, std::int64_t time_ms, std::int64_t ppm, const LabelMatch& match) {
    if (is_dropped(series, time_ms)) return;
    find_owners(series, time_ms, match);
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
                              const LabelMatch& match) {
    if (is_dropped(series, time_ms)) return;
    find_owners(series, time_ms, match);
    const GpuSignal signal = unit == GpuUnit::sm ? GpuSignal::sm : GpuSignal::tensor;
    for (Tracks* tracks : {series.by_label_, series.by_node_}) {
        if (tracks && !tracks->has_counted(signal, time_ms).is_inside) extend(*tracks, signal, time_ms, ppm, false);
    }
}

void Reducer::track_state(Series& series, GpuSnapshot snapshot) const {
    if (snapshot.time_ms == no_time || snapshot.time_ms / 1000 > settings_.states_until_s) return;
    if (is_stray(series.corrections_.strays, series.tracker_.last_ms(), snapshot.time_ms)) return;
    if (!series.is_part_of_card_ && snapshot.power_mw > flow_of(series, Channel::power).busy_above)
        snapshot.activity_ppm = full_ppm;
    // Some exporters give 0 for every part of a card.
    if (series.is_part_of_card_ && flow_of(series, Channel::utilization).last_busy_ms == no_time)
        snapshot.utilization_ppm.reset();
    series.tracker_.add(snapshot, max_gap_ms_ / 1000);
}

}  // namespace sluice
