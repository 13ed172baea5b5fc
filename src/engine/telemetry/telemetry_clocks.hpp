// Which nodes' logs do not keep Slurm's time: those with samples from the future, and those whose GPUs' work fits their
// jobs only at another hour.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "telemetry/records.hpp"

namespace sluice {

class LogClocks {
public:
    void add(const FileReport& report);

    // By node, what is wrong. `clock_s` is the time at which the logs had all been read.
    std::map<std::string, std::string> faults(const TelemetrySettings& settings, std::int64_t clock_s) const;

private:
    Maybe present_s(const TelemetrySettings& settings, std::int64_t clock_s) const;

    std::map<std::string, ClockFit> fits_;
    std::map<std::string, std::int64_t> newest_s_;
};

}  // namespace sluice
