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

// The end of the time in which a job owns samples. For a running job that is as far as its record reaches.
std::int64_t interval_end_s(const Job& job);

class JobReadings {
public:
    JobReadings(std::vector<SeriesSums> sums, GpusByNode gpus_by_node, const TelemetrySettings& settings);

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
    };

    bool holds_all_gpus(const Job& job) const;
    Merged merge(const Job& job, std::span<const Entry> entries, bool by_node) const;

    std::vector<SeriesSums> sums_;
    GpusByNode gpus_by_node_;
    std::int64_t max_gap_ms_;
    std::int64_t min_coverage_ppm_;
    std::vector<Entry> entries_;  // by job, series and time
    TelemetryReadings readings_;
};

}  // namespace sluice
