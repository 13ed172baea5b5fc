// Gauges in Prometheus' text format, as node_exporter's textfile collector takes them: no time stamps, and each series
// once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice {

using MetricLabels = std::vector<std::pair<std::string, std::string>>;

struct Gauge {
    std::string name;  // after "sluice_"
    std::string help;
    double value = 0;
    MetricLabels labels = {};
};

class Metrics {
public:
    static constexpr std::size_t most_row_series = 10'000;

    // Every series has the label `run`, which keeps the files in one folder from repeating each other's series.
    explicit Metrics(std::string run) : run_{std::move(run)} {}

    // For what the configuration bounds.
    void add(const Gauge& gauge, const MetricLabels& labels = {});
    // For what grows with the jobs. A row is taken whole, and none after the first that finds no room.
    void add_row(const std::vector<Gauge>& gauges, const MetricLabels& labels);

    // With the number of series that were left out.
    std::string finish();

private:
    struct Family {
        std::string help;
        std::map<std::string, double> series;  // by their labels, as written
    };

    std::string run_;
    std::map<std::string, Family> families_;
    std::size_t row_series_ = 0;
    std::size_t left_out_ = 0;
};

}  // namespace sluice
