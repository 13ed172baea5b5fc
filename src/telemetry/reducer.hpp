// Reduces one file's samples to sums per series, and per job and series. Memory grows with jobs, not with samples.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "telemetry/attribution.hpp"
#include "telemetry/node_reducer.hpp"
#include "telemetry/records.hpp"
#include "telemetry/state_tracker.hpp"

namespace sluice {

// The most GPUs, over all nodes, that one file may hold.
constexpr std::size_t max_series_per_file = 100'000;

struct Reduction {
    FileReport report;
    std::map<int, Sums> sums_by_host_rank;
};

class Reducer {
    struct Track {
        std::int64_t samples = 0;
        std::int64_t sum = 0;
        std::int64_t max = -1;
        std::int64_t first_ms = no_time;
        std::int64_t last_ms = no_time;
        std::int64_t covered_ms = 0;
        std::int64_t unbroken_since_ms = no_time;
        std::int64_t last_busy_ms = no_time;

        bool operator==(const Track&) const = default;
    };

    struct Share {
        const JobInterval* job = nullptr;
        ByChannel<Track> by_label;
        ByChannel<Track> by_node;

        bool is_labelled() const { return by_label != ByChannel<Track>{}; }
    };

    // Samples that went on from the last one with the same owners and no gap, and are not yet in any track.
    struct Stretch {
        std::int64_t until_ms = no_time;
        std::int64_t last_ms = no_time;
        std::int64_t samples = 0;
        std::int64_t sum = 0;
        std::int64_t max = -1;
        std::int64_t last_busy_ms = no_time;
        std::array<Track*, 2> tracks{};
    };

    struct Flow {
        Stretch stretch;
        Track kept;
        std::int64_t seen = 0;  // kept, with a value or without
        std::int64_t dropped = 0;
        std::int64_t floor_ms = no_time;
        std::int64_t first_ms = no_time;
        std::int64_t last_ms = no_time;
        std::uint64_t last_label = 0;
    };

public:
    // A GPU as the readers hold it: looked up once, then passed with each sample.
    class Series {
    public:
        const std::string& node() const { return key_->node; }
        std::string uuid;  // as the log spells it, if it does
        Maybe total_bytes;
        Maybe minor_number;

    private:
        friend class Reducer;
        const SeriesKey* key_ = nullptr;
        const NodeJobs* jobs_ = nullptr;
        const Timeline* granted_ = nullptr;
        StateTracker tracker_;
        ByChannel<Flow> flows_;
        std::map<std::uint64_t, Share> shares_;  // by ticket
        // Samples come in runs with one owner, so the last answer is kept.
        std::int64_t from_ms_ = 0;
        std::int64_t until_ms_ = 0;
        std::uint64_t label_ = 0;
        ByChannel<Track>* by_label_ = nullptr;
        ByChannel<Track>* by_node_ = nullptr;
    };

    Reducer(std::string file, LogFormat format, const Attribution& attribution, const Floors& floors,
            const TelemetrySettings& settings);

    // Readers spare themselves the work for what is not wanted.
    bool wants_power() const { return sums_power_; }
    bool wants_moments() const { return states_until_s_.has_value(); }
    void observe(Series& series, const Moment& moment) const {
        if (moment.time_ms != no_time && moment.time_ms / 1000 <= states_until_s_)
            series.tracker_.add(moment, max_gap_ms_ / 1000);
    }

    Series& series(std::string_view node, std::string_view gpu);
    Claim claim(const Series& series, std::string_view label) const { return attribution_.claim(series.node(), label); }

    // Utilization is in parts per million, memory in bytes and power in mW. A sample without a time is `no_time`, and
    // is no job's.
    [[gnu::always_inline]] void add(Series& series, Channel channel, std::int64_t time_ms, Maybe value,
                                    const Claim& claim) {
        // Memory is only ever compared, so it counts in KiB, whose sum cannot overflow.
        if (value && channel == Channel::memory) value = *value >> 10;
        Flow& flow = series.flows_[static_cast<std::size_t>(channel)];
        Stretch& stretch = flow.stretch;
        if (!value || time_ms <= stretch.last_ms || time_ms - stretch.last_ms > max_gap_ms_ ||
            time_ms >= stretch.until_ms || claim.label_hash != flow.last_label)
            return add_first(series, channel, time_ms, value, claim);
        stretch.last_ms = time_ms;
        ++stretch.samples;
        stretch.sum += *value;
        stretch.max = std::max(stretch.max, *value);
        stretch.last_busy_ms = *value > 0 ? time_ms : stretch.last_busy_ms;
    }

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

    Reduction finish();

private:
    void add_first(Series& series, Channel channel, std::int64_t time_ms, Maybe value, const Claim& claim);
    static void end_stretch(Flow& flow);
    void extend(Track& track, std::int64_t time_ms, std::int64_t value) const;
    static void find_owners(Series& series, std::int64_t time_ms, const Claim& claim);
    // By node and ticket: on how many GPUs there a job's label or grant was seen.
    using Sightings = std::map<std::pair<std::string_view, std::uint64_t>, std::int64_t>;
    GpuState state_of(const Series& series, const Sightings& sightings, std::int64_t node_gpus) const;
    static SeriesReport summarise(const Series& series);
    void collect_sums(const Series& series, std::int64_t node_gpus, Reduction& result) const;

    std::string file_;
    LogFormat format_;
    const Attribution& attribution_;
    const Floors& floors_;
    std::int64_t max_gap_ms_;
    Maybe states_until_s_;
    bool sums_power_;
    std::map<SeriesKey, Series> series_;
    NodeReducer nodes_;
    FileReport report_;
};

}  // namespace sluice
