// Reduces bytes as a telemetry file of node n1, on which job 1 runs at all times.
#pragma once

#include "fuzz/target.hpp"
#include "telemetry/telemetry_file.hpp"

namespace sluice {

inline void reduce_bytes(std::string_view bytes, const HostReader& read_on_host = nullptr) {
    constexpr std::int64_t end_s = 4'000'000'000;
    const JobsByNode jobs{
        {"n1", {{.record_id = 1, .end_s = end_s, .raw_id = 1, .gpus = 8, .on_gpus = true, .is_wanted = true}}}};
    TelemetrySettings settings;
    settings.max_gap_s = 300;
    settings.states_until_s = end_s;
    settings.sums_power = true;
    settings.makes_profiles = true;
    const MemoryFile file{bytes};
    InputResolver resolver;
    for (const TelemetryFile& log : find_logs({{file.input().path}, "n1"}, settings, resolver, ignore_tick))
        reduce_log(log, settings, Attribution{jobs, log.allocations}, {}, ignore_tick, read_on_host);
}

}  // namespace sluice
