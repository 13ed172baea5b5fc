// What each exporter's metrics mean. The collector and the reader of saved exporter text use the same table.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/numbers.hpp"

namespace sluice {

// More is an exporter's code for a blank, or a fault.
constexpr std::int64_t max_gpu_bytes = std::int64_t{1} << 42;

// Shares are in parts per million, memory in bytes, power in mW, energy in mJ and time in ms.
enum class Measure : std::uint8_t {
    utilization,
    engine_activity,
    memory_used,
    memory_used_and_reserved,
    memory_free,
    memory_reserved,
    memory_total,
    power,
    energy,
    processes,
    process_memory,  // one series for each process
    gpu_index,
    gpu_job,  // the job's id as a value
    power_limit,
    memory_share,  // of the total, in use
    sm_activity,
    tensor_activity,
    encoder_activity,
    decoder_activity,
    partition_activity,  // one series for each of its compute dies
    tile_memory_used,    // one series for each of a card's tiles or modules
    tile_memory_total,
    gpu_owner,  // above 0 if the job of its label has the GPU
    gpu_error,  // above 0 if the exporter could not read the node's GPUs
    cgroup_cpu_time,
    cgroup_cpus,
    cgroup_rss,
    cgroup_shmem,
    cgroup_limit,
    cgroup_cache,
    cgroup_user_time,
    cgroup_system_time,
    cgroup_error,
};

// These can show that a GPU works, and their zeros show nothing.
constexpr bool is_media_activity(Measure measure) {
    return measure == Measure::encoder_activity || measure == Measure::decoder_activity;
}

constexpr bool is_of_cgroup(Measure measure) {
    return measure >= Measure::cgroup_cpu_time;
}

// The largest value that is not a fault or an exporter's code for a blank.
std::int64_t most_of(Measure measure);

struct Metric {
    Measure measure = Measure::utilization;
    double scale = 1;
    double most = 0;
    bool may_be_percent = false;  // a ratio, unless its series ever passes 1

    bool shows_percent(double number) const { return may_be_percent && number > 1 && number <= 100; }

    // Unknown for NaN and whatever else is out of range.
    Maybe value_of(double number) const {
        const double scaled = number * scale;
        // A share that was worked out in floating point can pass the whole by a rounding error.
        return scaled >= 0 && scaled < most + 0.5 ? Maybe{nearest(scaled)} : std::nullopt;
    }
};

// From a metric's name to "MEASURE:UNIT", or to "ignore".
using MetricChanges = std::map<std::string, std::string, std::less<>>;

class MetricTable {
public:
    // The built-in table with a site's changes. A wrong one is a usage Error that starts with `origin`.
    MetricTable(const MetricChanges& changes, std::string_view origin);

    const Metric* find(std::string_view name) const {
        const auto found = metrics_.find(name);
        return found == metrics_.end() ? nullptr : &found->second;
    }

private:
    // Most names that are looked up are not there, and lengths tell that soonest.
    struct ShorterFirst {
        using is_transparent = void;
        bool operator()(std::string_view a, std::string_view b) const {
            return a.size() != b.size() ? a.size() < b.size() : a < b;
        }
    };

    std::map<std::string, Metric, ShorterFirst> metrics_;
};

}  // namespace sluice
