// The site's Prometheus server, with its login, from the configuration and the command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/section.hpp"
#include "prometheus/settings.hpp"

namespace sluice {

// Adds the keys that say how to ask a server. The login is added only if `is_own`: the server is the configured one.
void add_prometheus_keys(const Section& site, bool is_own, PrometheusSettings& settings);

// Removes the URL from `paths`, if there is one, and gives it. Otherwise it is empty.
std::string take_url(std::vector<std::string>& paths);

// The server at `url`, or without one the configured server.
PrometheusSettings telemetry_server(const Section& site, const std::string& url);

}  // namespace sluice
