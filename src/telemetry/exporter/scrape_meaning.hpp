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
    gpu_name,  // it shows a GPU and its owners, but its value is not that GPU's
    cgroup_figure,
    exporter_error,  // about all of a node's GPUs or cgroups
};

SeriesRole role_of(Measure measure, const Labels& labels);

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
        if (measure == Measure::partition_activity) {
            dies_ += value ? 1 : 0;
            dies_ppm_ += value.value_or(0);
        } else if (measure == Measure::process_memory) {
            ++listed_processes_;
            listed_bytes_ = listed_bytes_ && value ? Maybe{*listed_bytes_ + *value} : Maybe{};
        } else if (Maybe& known = values_[static_cast<std::size_t>(measure)]; !known) {
            known = value;
        }
    }

    Maybe operator[](Measure measure) const { return values_[static_cast<std::size_t>(measure)]; }

    Maybe used_bytes() const { return either(Measure::memory_used, (*this)[Measure::memory_used_and_reserved]); }

    // dcgm-exporter's default metrics have no total.
    Maybe total_bytes() const {
        const Maybe used = (*this)[Measure::memory_used];
        const Maybe free = (*this)[Measure::memory_free];
        const std::int64_t reserved = (*this)[Measure::memory_reserved].value_or(0);
        return either(Measure::memory_total, used && free ? Maybe{*used + *free + reserved} : Maybe{});
    }

    // The mean over an AMD partition's dies, which stands in for its engine's activity.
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
    Maybe either(Measure measure, Maybe otherwise) const { return (*this)[measure] ? (*this)[measure] : otherwise; }

    std::array<Maybe, static_cast<std::size_t>(Measure::partition_activity)> values_;
    std::int64_t dies_ = 0;
    std::int64_t dies_ppm_ = 0;  // their sum
    std::int64_t listed_processes_ = 0;
    Maybe listed_bytes_ = 0;  // unknown if a process lacks its figure
};

}  // namespace sluice
