// Instant queries to a Prometheus server, about many jobs at a time.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "prometheus/settings.hpp"

namespace sluice {

struct Term {
    std::string name;
    std::string expression;
};

// One series of a term's result. Values that are not finite are left out.
struct Point {
    std::string term;
    std::string node;
    std::string gpu;
    double value = 0;
};

struct Answer {
    std::vector<Point> points;
    std::string problem;  // empty if the server answered in full; otherwise points may be missing
};

// One answer for each list of terms. Many go in one request, and a request that is too much for the server is halved.
// If the server cannot be reached, or `deadline` passes, the remaining answers have that as their problem.
std::vector<Answer> ask_prometheus(const PrometheusSettings& settings, const std::vector<std::vector<Term>>& questions,
                                   std::int64_t time, std::chrono::steady_clock::time_point deadline, const Tick& tick);

}  // namespace sluice
