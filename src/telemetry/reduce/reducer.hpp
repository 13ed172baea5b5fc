// Reduces one file's samples to sums per series, and per job and series. Memory grows with jobs, not with samples.
// reducer_series.cpp finds whose a sample is, reducer.cpp adds it, and reducer_results.cpp gives the sums.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <memory>
#include "telemetry/records.hpp"
#include "telemetry/reduce/attribution.hpp"
#include "telemetry/reduce/counted_samples.hpp"
#include "telemetry/reduce/node_reducer.hpp"
#include "telemetry/reduce/sample_order.hpp"
#include "telemetry/reduce/state_tracker.hpp"
#include "telemetry/signals.hpp"

namespace sluice {

// The most GPUs, over all nodes, that one file may hold.
constexpr std::size_t max_series_per_file = 100'000;

struct Reduction {
    FileReport report;
    std::map<int, Sums> sums_by_host_rank;
};

// What a file's later lines show about its earlier ones. If a reduction adds to it, the file is read again.
struct Corrections {
    struct OfSeries {
        std::vector<StraySamples> strays;
        bool is_in_percent = false;
    };

    std::map<SeriesKey, OfSeries> by_series;
    bool is_final = false;  // nothing more is added
    bool has_news = false;
};

// The units of a GPU whose activity a profile shows.
enum class GpuUnit : std::uint8_t { sm, tensor };

class Reducer {
    // All of a series' samples in one channel, whoever they belong to.
    struct ChannelTotals {
        std::int64_t samples = 0;
        std::int64_t sum = 0;
        std::int64_t max = -1;
    };

    // A job's samples of one series, found either by label or by node.
    struct Tracks {
        SampleSums sums;
        BinGrid grid;
        const SampleSums* counted = nullptr;  // by a store
        std::int64_t last_activity_ppm = 0;
        std::int64_t activity_edge_ms = no_time;  // of the last bin that has its mark of work
        bool is_seen = false;                     // it had a sample, counted before or not

        SpanAnswer has_counted(GpuSignal signal, std::int64_t time_ms) const {
            return counted ? counted->has_counted(signal, time_ms) : SpanAnswer{};
        }
    };

    // One job on one series.
    struct JobTracks {
        const JobInterval* job = nullptr;
        std::unique_ptr<Tracks> by_label;
        std::unique_ptr<Tracks> by_node;

        bool is_labelled() const { return by_label && by_label->is_seen; }
    };

    using TrackPair = std::array<Tracks*, 2>;

    // Samples that went on from the last one with the same owners, in the same bin and with no gap, and are not yet in
    // any track.
    struct Stretch {
        std::int64_t until_ms = no_time;
        std::int64_t last_ms = no_time;
        std::int64_t samples = 0;
        std::int64_t sum = 0;
        std::int64_t max = -1;
        std::int64_t busy_samples = 0;
        // Work after a longer time without any ends the stretch, and so does a track's first.
        std::int64_t most_idle_ms = 0;
        TrackPair tracks{};
    };

    // One channel of one series.
    struct Flow {
        Stretch stretch;
        std::int64_t busy_above = 0;
        std::int64_t last_busy_ms = no_time;
        std::uint64_t last_label = 0;
        ChannelTotals kept;
        std::int64_t seen = 0;  // kept, with a value or without
        std::int64_t dropped = 0;
        std::int64_t covered_until_ms = no_time;  // by an earlier file
        SampleOrder order;
        std::vector<TrackPair> sharers;  // the jobs before the latest that share the last sample of power
        std::vector<Interval> work;      // the last one ends at `last_busy_ms`
    };

public:
    // A GPU as the readers hold it: looked up once, then passed with each sample.
    class Series {
    public:
        const std::string& node() const { return key_->node; }
        bool is_part_of_card() const { return is_part_of_card_; }
        bool is_in_percent() const { return corrections_.is_in_percent; }
        Maybe total_bytes;
        Maybe minor_number;
        bool shows_jobs = false;  // some sample names one
        bool shows_pods = false;

    private:
        friend class Reducer;
        const SeriesKey* key_ = nullptr;
        const NodeJobs* jobs_ = nullptr;
        std::string uuid_;
        bool is_part_of_card_ = false;
        const Timeline* granted_ = nullptr;
        Corrections::OfSeries corrections_;
        StateTracker tracker_;
        ByChannel<Flow> flows_;
        std::map<std::uint64_t, JobTracks> by_job_;  // by record id
        // Many samples in a row have one owner, so the last answer is kept.
        std::int64_t from_ms_ = 0;
        std::int64_t until_ms_ = 0;
        std::uint64_t label_ = 0;
        Tracks* by_label_ = nullptr;
        Tracks* by_node_ = nullptr;
    };

    Reducer(std::string file, TelemetryFormat format, const Attribution& attribution, const CoveredUntil& covered_until,
            const TelemetrySettings& settings, Corrections* corrections = nullptr);

    // Whether `observe` does anything. If not, a reader need not make snapshots.
    bool wants_moments() const { return settings_.states_until_s.has_value(); }
    void observe(Series& series, const GpuSnapshot& snapshot) const {
        if (wants_moments()) track_state(series, snapshot);
    }

    // `uuid` is as the log spells it, if it does.
    Series& series(std::string_view node, std::string_view gpu, std::string_view uuid = {});
    void set_power_limit(Series& series, Maybe milliwatts) const {
        if (milliwatts > 0)
            flow_of(series, Channel::power).busy_above = *milliwatts * settings_.working_power_ppm / full_ppm;
    }
    // For a metric that is a ratio in some versions of its exporter.
    void note_percent(Series& series);
    LabelMatch match_label(const Series& series, std::string_view label) const {
        return attribution_.match_label(series.node(), label);
    }

    // Utilization is in parts per million, memory in bytes and power in mW. A sample without a time is `no_time`, and
    // is no job's.
    [[gnu::always_inline]] void add(Series& series, Channel channel, std::int64_t time_ms, Maybe value,
                                    const LabelMatch& match) {
        // Memory is only ever compared, so it counts in KiB.
        if (value && channel == Channel::memory) value = *value >> 10;
        Flow& flow = flow_of(series, channel);
        Stretch& stretch = flow.stretch;
        const bool is_busy = channel != Channel::memory && value > flow.busy_above;
        const bool begins_work = time_ms - flow.last_busy_ms > stretch.most_idle_ms && is_busy;
        // One comparison finds both a time that is not later and a gap.
        const auto pause_ms = static_cast<std::uint64_t>(time_ms - stretch.last_ms - 1);
        if (!value || pause_ms >= static_cast<std::uint64_t>(max_gap_ms_) || time_ms >= stretch.until_ms ||
            match.label_hash != flow.last_label || begins_work)
            return add_first(series, channel, time_ms, value, match);
        stretch.last_ms = time_ms;
        ++stretch.samples;
        if (channel != Channel::memory) stretch.sum += *value;
        if (channel != Channel::power) stretch.max = std::max(stretch.max, *value);
        stretch.busy_samples += is_busy ? 1 : 0;
        flow.last_busy_ms = is_busy ? time_ms : flow.last_busy_ms;
    }

    // The share of the time that some unit of the GPU worked. It can only spare a job, so a reader need not pass zeros.
    void add_activity(Series& series, std::int64_t time_ms, Maybe ppm, const LabelMatch& match) {
        if (ppm >= least_activity_ppm && time_ms != no_time) add_work(series, time_ms, *ppm, match);
    }
    // For the profile, zeros too. The same sample also goes to `add_activity`.
    void add_unit(Series& series, GpuUnit unit, std::int64_t time_ms, Maybe ppm, const LabelMatch& match) {
        if (ppm && settings_.makes_profiles && time_ms != no_time) add_unit_sample(series, unit, time_ms, *ppm, match);
    }
    void note_gpu_exporter_error(std::string_view node, std::int64_t time_ms) {
        gpu_errors_[std::string{node}].insert(time_ms);
    }
    void note_cgroup_exporter_error(std::string_view node, std::int64_t time_ms) { nodes_.note_error(node, time_ms); }

    using Cgroup = NodeReducer::Cgroup;
    Cgroup& cgroup(std::string_view node, std::string_view job_label) { return nodes_.cgroup(node, job_label); }
    void add(Cgroup& cgroup, CgroupMeasure measure, std::int64_t time_ms, std::int64_t value) {
        nodes_.add(cgroup, measure, time_ms, value);
    }
    void add_traffic(std::string_view node, std::string_view port, std::int64_t from_ms, std::int64_t until_ms,
                     std::int64_t sent_bytes, std::int64_t received_bytes, bool is_by_card = false) {
        nodes_.add_traffic(node, port, from_ms, until_ms, sent_bytes, received_bytes, is_by_card);
    }
    void add_profile(std::string_view job_label, NodeSums step, std::int64_t samples) {
        nodes_.add_profile(job_label, std::move(step), samples);
    }

    void reject(std::uint64_t offset, std::string_view reason) { report_.rejected.add(file_, offset, reason); }
    void note_grant() { ++report_.grant_lines; }
    void note_mixed_gpus() { report_.mixes_gpus = true; }
    // Why the file is of no use, if it turns out to give no figure.
    void note_unknown_measures(std::string_view what) {
        if (unknown_measures_.empty()) unknown_measures_ = what;
    }

    Reduction finish();

private:
    static Flow& flow_of(Series& series, Channel channel) { return series.flows_[static_cast<std::size_t>(channel)]; }
    void identify(Series& series, std::string uuid) const;
    static std::int64_t share_power(Flow& flow, std::int64_t time_ms, std::int64_t milliwatts);
    void add_first(Series& series, Channel channel, std::int64_t time_ms, Maybe value, const LabelMatch& match);
    bool takes_in_order(Series& series, Flow& flow, std::int64_t time_ms);
    void note_work(Flow& flow, Channel channel, std::int64_t time_ms) const;
    void add_work(Series& series, std::int64_t time_ms, std::int64_t ppm, const LabelMatch& match);
    void add_unit_sample(Series& series, GpuUnit unit, std::int64_t time_ms, std::int64_t ppm, const LabelMatch& match);
    void track_state(Series& series, GpuSnapshot snapshot) const;
    static void end_stretch(Flow& flow, Channel channel);
    void begin_stretch(Series& series, Channel channel, std::int64_t time_ms, std::int64_t value, bool is_busy);
    void extend(Tracks& tracks, GpuSignal signal, std::int64_t time_ms, std::int64_t value, bool is_busy) const;
    static bool is_dropped(Series& series, std::int64_t time_ms);
    Tracks* tracks_of(Series& series, const JobInterval* job, bool by_label);
    void find_owners(Series& series, std::int64_t time_ms, const LabelMatch& match);

    // By node and record id: on how many GPUs there a job's label or grant was seen.
    using Sightings = std::map<std::pair<std::string_view, std::uint64_t>, std::int64_t>;
    GpuState state_of(const Series& series, const Sightings& sightings, std::int64_t node_gpus) const;
    static SeriesReport summarise(const Series& series);
    bool has_own_power(const Series& series) const;
    SampleSums take_sums(const Series& series, Tracks& tracks, bool is_own_power) const;
    void fit_clocks();
    std::string problem() const;
    void collect_sums(Series& series, std::int64_t node_gpus, Reduction& result) const;

    std::string file_;
    TelemetryFormat format_;
    const Attribution& attribution_;
    const CoveredUntil& covered_until_;
    std::int64_t max_gap_ms_;
    const TelemetrySettings& settings_;
    Corrections* corrections_;
    std::map<std::string, std::set<std::int64_t>> gpu_errors_;  // their times, by node
    std::string unknown_measures_;
    std::map<SeriesKey, Series> series_;
    CountedSamples counted_;
    NodeReducer nodes_;
    FileReport report_;
};

}  // namespace sluice
