// What a Prometheus server holds in some span: the metrics that sluice knows, and the labels that name each node.
// It comes from the server's index, so no sample is loaded for it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/selection.hpp"
#include "prometheus/client.hpp"
#include "telemetry/exporter/metric_table.hpp"

namespace sluice {

class ServerIndex {
public:
    ServerIndex(const PrometheusSettings& server, const MetricChanges& metrics, Tick tick);

    // With `is_exact`, the nodes are only those with known metrics, which is more work for the server.
    void load(Window span, bool is_exact);

    // Why the index could not be had. Empty if it could.
    const std::string& problem() const { return problem_; }
    const std::vector<std::string>& metrics() const { return metrics_; }
    bool has_cgroups() const;
    // Before this the server has no known metric.
    std::int64_t start_s() const { return start_s_; }
    std::set<std::string> nodes() const;
    // Empty for a node that no label names.
    std::vector<std::string> selectors_of(const std::string& node) const;
    // Those of all nodes.
    std::string selector(const std::vector<std::string>& matchers = {}) const;

private:
    std::vector<std::string> names(std::string_view label, std::string_view match, Window span);
    std::vector<std::string> metrics_in(Window span);

    const PrometheusSettings& server_;
    MetricTable table_;
    Tick tick_;
    PrometheusClient client_;
    std::string problem_;
    std::vector<std::string> metrics_;
    std::int64_t start_s_ = 0;
    std::map<std::string, std::map<std::string, std::set<std::string>>> values_;  // by node and label
};

}  // namespace sluice
