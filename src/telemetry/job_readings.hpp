// A host rank's side of the join: the sums that came back for its jobs, put together into each job's readings.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "model/job.hpp"
#include "model/readings.hpp"
#include "telemetry/records.hpp"

namespace sluice {

using GpusByNode = std::map<std::string, std::int64_t, std::less<>>;

class JobReadings {
public:
    JobReadings(Sums sums, GpusByNode gpus_by_node, const TelemetrySettings& settings);

    // Null if no sample is the job's. The result lasts until the next call.
    const TelemetryReadings* of(const Job& job, std::uint64_t ticket);

private:
    struct Entry {
        const SeriesSums* series;
        const JobSums* sums;
    };

    struct Merged {
        GpuReading reading;
        GpuWatch watch;
        std::int64_t covered_ms = 0;
        Maybe power_mw;  // the mean
    };

    void add_gpus(const Job& job, std::span<const Entry> entries);
    bool holds_all_gpus(const Job& job) const;
    Merged merge(const Job& job, std::span<const Entry> entries, bool by_node) const;

    Sums sums_;
    GpusByNode gpus_by_node_;
    const TelemetrySettings& settings_;
    std::vector<Entry> entries_;  // by job, series and time
    TelemetryReadings readings_;
};

}  // namespace sluice
