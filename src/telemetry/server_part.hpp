// What one rank is to fetch from a Prometheus server: one node's series, in the times that jobs need.
#pragma once

#include <string>
#include <vector>

#include "model/selection.hpp"
#include "prometheus/settings.hpp"

namespace sluice {

struct ServerPart {
    PrometheusSettings server;
    std::vector<std::string> selectors;  // no series matches two of them
    std::vector<Window> times;           // in order, and apart
    bool has_gpu_jobs = false;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(server, selectors, times, has_gpu_jobs);
    }
};

}  // namespace sluice
