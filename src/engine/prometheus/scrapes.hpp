// Prometheus' series, turned back into the scrapes that they came from. The reader of exporter text then gives them the
// same meaning as it gives to saved scrapes.
#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "prometheus/reply.hpp"
#include "telemetry/telemetry_file.hpp"
#include "telemetry/telemetry_reader.hpp"

namespace sluice {

// As an exporter writes them, without the name and the braces.
std::string labels_text(const TimeSeries& series);

// The node that the reader of exporter text would give it to. Empty if its labels name none.
std::string node_of(const TimeSeries& series);

// In the order of time, whatever the order of `series`.
void replay_scrapes(const std::vector<TimeSeries>& series, TelemetryReader& reader, const Tick& tick);

// A file with the answer to `query_range`, or to `query`. An Error unless it is whole.
void read_saved_answer(const TelemetryFile& log, TelemetryReader& reader, const Tick& tick);

}  // namespace sluice
