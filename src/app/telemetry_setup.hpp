// Where a run gets its telemetry, and what it works out from it.
#pragma once

#include <cstdint>

#include "app/setup.hpp"

namespace sluice {

TelemetrySettings telemetry_settings(const CommandLine& line, const Section& site, const Zone& zone, std::int64_t now);

// Power, profiles and GPU states take time, so a run asks only for those that it uses. Call it once the sections and
// the jobs have been chosen.
void set_telemetry_needs(const CommandLine& line, RunSpec& spec);

// The server is the URL among the paths of --telemetry, or the configured one if the run looks at use.
void find_telemetry_server(const CommandLine& line, Setup& setup, Log& log);

}  // namespace sluice
