// Where the site's Jobstats keeps its data: from its config.py, unless a key of sluice's own says otherwise.
#pragma once

#include <optional>

#include "base/log.hpp"
#include "config/section.hpp"
#include "jobstats/prometheus.hpp"
#include "jobstats/summary_database.hpp"

namespace sluice {

// Nothing if no server is named.
std::optional<PrometheusSettings> find_prometheus(const Section& site);
// As it is configured, perhaps with a login. Empty if there is none.
std::string prometheus_url(const Section& site);

// Nothing unless `use-external-db` is set and the database is enabled.
std::optional<DatabaseSettings> find_summary_database(const Section& site, Log& log);

}  // namespace sluice
