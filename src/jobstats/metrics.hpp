// What to ask Prometheus about a running job, under the metric names of Jobstats' exporters, and what the answers mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "jobstats/prometheus.hpp"
#include "model/readings.hpp"

namespace sluice {

struct WatchedJob {
    std::string cluster;
    std::int64_t number = 0;
    std::string sluid;  // from Slurm 26.05, cgroups go by this instead
    std::int64_t gpus = 0;
    std::int64_t span_s = 0;  // how much of its run is asked about
    std::int64_t ago_s = 0;   // how long before the query's time that span ends
};

// In both kinds of terms, a card that draws more than `working_power_mw` is taken to be working.

// The summary that Jobstats would write if the job ended now. Nothing if there is no series at all.
std::vector<Term> summary_terms(const WatchedJob& job, const PrometheusSettings& settings,
                                std::int64_t working_power_mw);
std::optional<OwnedSummary> summary_from(const WatchedJob& job, const std::vector<Point>& points,
                                         const PrometheusSettings& settings, std::int64_t min_coverage_ppm);

struct Idleness {
    std::int64_t busy_gpus = 0;  // with work in any sample of any signal in the span, however few there are
    // Every GPU of the job was sampled in enough of the span and within `max_age_s` of its end, so the rest are idle.
    bool is_complete = false;
};

std::vector<Term> idleness_terms(const WatchedJob& job, const PrometheusSettings& settings, std::int64_t max_age_s,
                                 std::int64_t working_power_mw);
Idleness idleness_from(const WatchedJob& job, const std::vector<Point>& points, const PrometheusSettings& settings,
                       std::int64_t min_coverage_ppm);

}  // namespace sluice
