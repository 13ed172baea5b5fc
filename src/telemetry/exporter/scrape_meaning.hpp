// What the lines of one scrape mean. The collector, the reader of its spool and the reader of saved exporter text all
// ask here, so a scrape gives the same jobs, pods and figures by either route.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "telemetry/exporter/exposition.hpp"
#include "telemetry/exporter/metric_table.hpp"
#include "telemetry/reduce/node_reducer.hpp"
#include "telemetry/reduce/state_tracker.hpp"
#include "telemetry/spool/spool_record.hpp"

namespace sluice {

enum class SeriesRole : std::uint8_t {
    gpu_figure,
    gpu_name,   // it shows a GPU and its owners, but its value is not that GPU's
    gpu_owner,  // it names a job for a GPU that another exporter measures
    cgroup_figure,
    exporter_error,  // about all of a node's GPUs or cgroups
    none,
};

// What one series of a metric measures: on Intel's GPUs that depends on its tile and its group of engines.
Measure measure_of(const Metric& metric, const Labels& labels);
SeriesRole role_of(Measure measure, const Labels& labels);

// A cgroup exporter on a node without jobs serves only metrics about itself, and that is no fault.
inline bool is_of_cgroup_exporter(std::string_view metric) {
    return metric.starts_with("cgroup_") || metric.starts_with("ceems_");
}

// A cgroup's CPU time in one scrape, from an exporter that gives it in two parts.
class CpuTimeParts {
public:
    static bool is_part(Measure measure) {
        return measure == Measure::cgroup_user_time || measure == Measure::cgroup_system_time;
    }

    // The sum, once both are known.
    Maybe add(Measure part, Maybe ms) {
        (part == Measure::cgroup_user_time ? user_ms_ : system_ms_) = ms;
        return user_ms_ && system_ms_ ? Maybe{*user_ms_ + *system_ms_} : Maybe{};
    }

private:
    Maybe user_ms_;
    Maybe system_ms_;
};

// Of a measure that jobs are judged by.
CgroupMeasure cgroup_measure_of(Measure measure, bool has_cache_in_rss);

// "namespace/name".
std::string pod_path(std::string_view name_space, std::string_view name);

// Of the pods that share a GPU, one is named: the first in sorted order. Exporters list them in any order, and a pod
// that seemed to change would never be seen to idle.
inline void keep_named_pod(std::string& named, std::string_view pod) {
    if (!pod.empty() && (named.empty() || pod < named)) named = pod;
}

// One GPU's figures in one scrape.
class GpuFigures {
public:
    GpuFigures() = default;
    explicit GpuFigures(const GpuEntry& entry);

    void clear() {
        values_.fill(Maybe{});
        dies_ = dies_ppm_ = listed_processes_ = 0;
        listed_bytes_ = 0;
    }

    // Each job or pod that shares a GPU repeats all of its series, so the first known value of a measure stands.
    void add(Measure measure, Maybe value) {
        if (measure >= Measure::encoder_activity || measure == Measure::process_memory) return combine(measure, value);
        if (Maybe& known = values_[static_cast<std::size_t>(measure)]; !known) known = value;
    }

    Maybe operator[](Measure measure) const { return values_[static_cast<std::size_t>(measure)]; }

    Maybe used_bytes() const { return either(Measure::memory_used, (*this)[Measure::memory_used_and_reserved]); }
    // From its tiles' memory or from the share in use, for a GPU that has no `used_bytes`.
    Maybe derived_used_bytes() const;

    // dcgm-exporter's default metrics have no total.
    Maybe total_bytes() const {
        const Maybe used = (*this)[Measure::memory_used];
        const Maybe free = (*this)[Measure::memory_free];
        const std::int64_t reserved = (*this)[Measure::memory_reserved].value_or(0);
        return either(Measure::memory_total,
                      used && free ? Maybe{*used + *free + reserved} : (*this)[Measure::tile_memory_total]);
    }

    // The mean over an AMD partition's dies or an Intel card's tiles, which stands in for its engine's activity.
    Maybe partition_ppm() const { return dies_ > 0 ? Maybe{dies_ppm_ / dies_} : Maybe{}; }
    Maybe engine_ppm() const { return either(Measure::engine_activity, partition_ppm()); }
    // Of the busiest unit.
    Maybe activity_ppm() const;
    Maybe processes() const {
        const Maybe counted = (*this)[Measure::processes];
        return counted > 0 || listed_processes_ == 0 ? counted : listed_processes_;
    }
    // The job of the samples that have no job label.
    Maybe gauge_job() const { return (*this)[Measure::gpu_job] > 0 ? (*this)[Measure::gpu_job] : Maybe{}; }

    GpuSnapshot snapshot(std::int64_t time_ms, bool has_job_label, std::string_view pod) const;
    // Fills the figures that `entry` lacks.
    void complete(GpuEntry& entry) const;

private:
    // For the measures of which a GPU has several series.
    void combine(Measure measure, Maybe value);
    Maybe either(Measure measure, Maybe otherwise) const { return (*this)[measure] ? (*this)[measure] : otherwise; }

    std::array<Maybe, static_cast<std::size_t>(Measure::gpu_owner)> values_;
    std::int64_t dies_ = 0;
    std::int64_t dies_ppm_ = 0;  // their sum
    std::int64_t listed_processes_ = 0;
    Maybe listed_bytes_ = 0;  // unknown if a process lacks its figure
};

}  // namespace sluice
