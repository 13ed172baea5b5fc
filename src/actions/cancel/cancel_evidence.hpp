// Decides which of the jobs that are due are idle, from telemetry and Prometheus together.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actions/cancel/cancel_state.hpp"
#include "actions/cancel/cancel_targets.hpp"
#include "jobstats/prometheus.hpp"
#include "telemetry/records.hpp"

namespace sluice {

// What all sections share.
struct CancelContext {
    const Section& site;
    const TelemetrySettings& telemetry;
    const std::optional<PrometheusSettings>& prometheus;
    std::int64_t read_at = 0;  // when accounting and telemetry were read
    std::int64_t now = 0;
    std::int64_t cancellations_left = 0;
    bool has_live_accounting = false;  // and so a controller to ask
    ComponentSource components = {};
    std::vector<std::string> failures = {};
    std::set<std::string> claimed_caches = {};
    std::set<std::string> clusters_without_scontrol = {};
};

// The score of its job, and of each part, is the number of GPUs that were not seen to work.
struct DueJob : CancelTarget {
    Stage stage = Stage::first_warning;
    bool is_measured = false;  // fresh data covers every GPU of every part
};

// Either source can show that a GPU worked. Only one with complete and fresh data can show that it did not.
void measure_idleness(const std::vector<DueJob*>& jobs, const CancelRules& rules, const CancelState& state,
                      CancelContext& context);

}  // namespace sluice
