// What the readers of telemetry are told, and what they return. All of it crosses ranks, and none of it is a sample.
#pragma once

#include <array>
#include <cstdint>
#include <iterator>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/date_order.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "base/zone.hpp"
#include "model/faults.hpp"
#include "model/gpu_state.hpp"
#include "model/unmeasured.hpp"
#include "telemetry/reduce/clock_fit.hpp"

namespace sluice {

struct TelemetrySettings {
    Zone zone;                        // of time stamps without an offset
    std::vector<std::string> fields;  // of nvidia-smi logs without a header
    std::map<std::string, std::string, std::less<>> nodes_by_pattern;
    std::int64_t max_gap_s = 0;  // a longer time without a sample is not covered
    std::int64_t min_coverage_ppm = 0;
    std::map<std::string, std::string, std::less<>> metrics = {};  // changes to the metric table
    Maybe states_until_s = {};  // if set, each GPU is followed to its state at this time
    bool sums_power = false;
    std::map<std::string, Zone> zones_by_pattern = {};  // of nodes, in place of `zone`
    // A card works if it draws more than this share of its power limit, or than this power where that is unknown.
    std::int64_t working_power_ppm = 500'000;
    std::int64_t working_power_mw = 300'000;
    Interval jobs_known = all_time;  // the jobs outside it are not offered
    Maybe now_s = {};
    bool is_now_given = false;  // by --now, so that logs may go on past it
    bool fails_on_bad_logs = false;
    bool makes_profiles = false;
    DateOrder date_order = DateOrder::unknown;  // by --date-order

    template <class Archive>
    void serialize(Archive& archive) {
        archive(states_until_s, sums_power, zone, fields, nodes_by_pattern, max_gap_s, min_coverage_ppm, metrics,
                zones_by_pattern, working_power_ppm, working_power_mw, jobs_known, now_s, is_now_given,
                fails_on_bad_logs, makes_profiles, date_order);
    }
};

enum class TelemetryFormat : std::uint8_t {
    smi_csv,
    exporter_text,
    spool,
    smi_dmon,
    smi_processes,
    prolog_log,
    profile,
    profile_extract,
    smi_screen,
    prometheus
};

// `engine` stands in for `utilization` on a GPU that has none, as under MIG.
enum class Channel : std::uint8_t { utilization, engine, memory, power };

template <class T>
using ByChannel = std::array<T, 4>;

// Before every real time.
constexpr std::int64_t no_time = std::numeric_limits<std::int64_t>::min() / 2;
constexpr ByChannel<std::int64_t> no_times{no_time, no_time, no_time, no_time};

// One GPU in one format. Samples of a series count once, whichever files hold them.
struct SeriesKey {
    std::string node;
    std::string gpu;
    TelemetryFormat format = TelemetryFormat::smi_csv;
    std::string uuid = {};  // as gpu_key gives it, if the first sample had one: two UUIDs are never one GPU

    // A MIG instance or an AMD partition, which repeats its whole card's power.
    bool is_part_of_card() const { return contains(gpu, ".") ? !contains(gpu, ":") : gpu.starts_with("MIG-"); }

    bool operator==(const SeriesKey&) const = default;
    std::strong_ordering operator<=>(const SeriesKey&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(node, gpu, format, uuid);
    }
};

// A UUID in the one spelling in which it is compared, since exporters differ in its case and in "GPU-".
inline std::string gpu_key(std::string_view name) {
    std::string key = lower(name);
    return key.starts_with("gpu-") ? key.substr(4) : key;
}

// For each series, the time up to which earlier files have covered it.
using CoveredUntil = std::map<SeriesKey, ByChannel<std::int64_t>>;

struct JobInterval {
    std::uint64_t record_id = 0;  // by which its host rank knows the job
    std::int64_t start_s = 0;
    std::int64_t end_s = 0;
    std::int64_t raw_id = -1;      // what an exporter's label carries; -1 if unknown
    std::int64_t array_id = -1;    // with `array_task`, the other form that a label can have
    std::uint64_t sluid_hash = 0;  // and the third
    std::int32_t array_task = 0;
    std::int32_t gpus = 0;
    std::int32_t host_rank = 0;
    std::uint32_t cluster_hash = 0;
    bool on_gpus = false;  // whole ones or a share
    bool on_one_node = false;
    bool is_wanted = false;  // the others only show that a node was shared
    bool is_running = false;
    std::string id_and_user = {};  // only if GPUs' states are wanted
    std::string counted = {};      // the samples that a store has of it, as `counted_part_of` gives them

    template <class Archive>
    void serialize(Archive& archive) {
        archive(record_id, start_s, end_s, raw_id, array_id, sluid_hash, array_task, gpus, host_rank, cluster_hash,
                on_gpus, on_one_node, is_wanted, is_running, id_and_user, counted);
    }
};

// By the logged nodes that they ran on, joined by commas. Jobs whose nodes are unknown stand under the empty name,
// and can be reached only by a label.
using JobsByNode = std::map<std::string, std::vector<JobInterval>, std::less<>>;

// A prolog's or epilog's word that a job had a GPU.
struct PrologAllocation {
    std::int64_t time_s = 0;
    std::int64_t job = 0;
    bool is_epilog = false;
    Maybe ended_s = {};  // by the epilog that followed
    bool has_uuids = false;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(time_s, job, is_epilog, ended_s, has_uuids);
    }
};

// By node, then by the GPU's index and by its gpu_key.
using PrologAllocations = std::map<std::string, std::map<std::string, std::vector<PrologAllocation>>, std::less<>>;

// What one file holds for one job, as reduce/packed_sums.hpp packs it.
struct PackedSums {
    std::uint64_t record_id = 0;
    std::string bytes;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(record_id, bytes);
    }
};

struct SeriesSums {
    SeriesKey key;  // with its UUID if any sample had one
    Maybe total_bytes;
    std::vector<PackedSums> jobs;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(key, total_bytes, jobs);
    }
};

// What goes to one host rank.
struct Sums {
    std::vector<SeriesSums> gpus;
    std::vector<PackedSums> nodes;

    void append(Sums&& other) {
        std::move(other.gpus.begin(), other.gpus.end(), std::back_inserter(gpus));
        std::move(other.nodes.begin(), other.nodes.end(), std::back_inserter(nodes));
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(gpus, nodes);
    }
};

// All of one series in one file, whoever it belongs to.
struct SeriesReport {
    SeriesKey key;
    std::string uuid;
    // Of the file itself, whatever the floors.
    ByChannel<std::int64_t> first_ms = no_times;
    ByChannel<std::int64_t> last_ms = no_times;
    // The same without a few samples that stand apart at either end, whose time stamps may be wrong.
    ByChannel<std::int64_t> sure_first_ms = no_times;
    ByChannel<std::int64_t> sure_last_ms = no_times;
    std::int64_t samples = 0;
    std::int64_t dropped = 0;
    std::int64_t utilization_samples = 0;
    std::int64_t sum_ppm = 0;
    Maybe max_used_bytes;
    bool shows_pods = false;
    // From the jobs on its node: whether there were any, and the most GPUs that one had there.
    bool node_has_jobs = false;
    bool node_has_clusters = false;  // two clusters use this node name
    std::int64_t node_gpus_at_least = 0;
    std::optional<GpuState> state;

    // Empty if no sample has a time.
    Interval sure_span() const {
        Interval span{all_time.until_ms, all_time.from_ms};
        for (std::size_t channel = 0; channel < sure_first_ms.size(); ++channel) {
            if (sure_first_ms[channel] != no_time) span.widen({sure_first_ms[channel], sure_last_ms[channel]});
        }
        return span;
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(key, uuid, first_ms, last_ms, sure_first_ms, sure_last_ms, samples, dropped, utilization_samples,
                sum_ppm, max_used_bytes, shows_pods, node_has_jobs, node_has_clusters, node_gpus_at_least, state);
    }
};

struct FileReport {
    std::vector<SeriesReport> series;
    std::vector<SeriesReport> ports;          // only their keys, and their times as those of the first channel
    std::set<std::string> nodes_of_all_jobs;  // it holds figures for their jobs without GPUs too
    Faults rejected;
    std::int64_t untimed_samples = 0;
    bool mixes_gpus = false;  // its rows name no GPU, yet come in bursts
    bool serves_jobs = false;
    std::int64_t node_samples = 0;  // of cgroups, ports and profiles
    Maybe node_first_ms;            // of those
    Maybe node_last_ms;
    std::int64_t grant_lines = 0;
    std::map<std::string, ClockFit> clock_fits;  // by node
    std::string problem;                         // why the file cannot be used, with its name; the rest is then empty
    bool lacks_measures = false;                 // the problem is only that it holds no figure that is known

    template <class Archive>
    void serialize(Archive& archive) {
        archive(series, ports, nodes_of_all_jobs, rejected, untimed_samples, mixes_gpus, serves_jobs, node_samples,
                node_first_ms, node_last_ms, grant_lines, clock_fits, problem, lacks_measures);
    }
};

// What all the files together show of one node.
struct LoggedNode {
    std::int64_t gpus = 0;
    Interval span{all_time.until_ms, all_time.from_ms};  // of its GPUs' samples
    Unmeasured fault = Unmeasured::none;                 // `clock` or `bad_log`

    template <class Archive>
    void serialize(Archive& archive) {
        archive(gpus, span, fault);
    }
};

using LoggedNodes = std::map<std::string, LoggedNode, std::less<>>;

}  // namespace sluice
