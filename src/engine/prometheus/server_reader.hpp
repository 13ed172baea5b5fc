// Fetches a node's stored samples, a few hours at a time, so that memory does not depend on the span.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "prometheus/client.hpp"
#include "telemetry/telemetry_file.hpp"
#include "telemetry/telemetry_reader.hpp"

namespace sluice {

// One for each rank. It remembers how much the server takes, and whether it has given up on it.
class ServerReader {
public:
    // An Error unless every request got a whole answer.
    void read(const TelemetryFile& log, TelemetryReader& reader, const Tick& tick);

private:
    static constexpr std::int64_t longest_chunk_s = 6 * 3600;

    // Nothing if it is too much for the server.
    std::optional<std::vector<TimeSeries>> fetch(const TelemetryFile& log, Window chunk, const Tick& tick);

    std::optional<PrometheusClient> client_;
    std::int64_t chunk_s_ = longest_chunk_s;
    int successes_ = 0;  // at that length
};

}  // namespace sluice
