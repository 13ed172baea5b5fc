// Reduces bytes as a log of node n1, on which job 1 runs at all times.
#pragma once

#include <utility>

#include "fuzz/target.hpp"
#include "telemetry/telemetry_file.hpp"

namespace sluice {

// Gives the number of GPUs that it found.
inline std::size_t reduce_as_log(std::string_view bytes, const HostReader& read_on_host) {
    constexpr std::int64_t end_s = 4'000'000'000;
    const MemoryFile file{bytes};
    const JobsByNode jobs{
        {"n1", {{.record_id = 1, .end_s = end_s, .raw_id = 1, .gpus = 8, .on_gpus = true, .is_wanted = true}}}};
    TelemetrySettings settings;
    settings.max_gap_s = 300;
    settings.states_until_s = end_s;
    settings.sums_power = true;
    settings.makes_profiles = true;
    InputResolver resolver;
    std::size_t gpus = 0;
    for (const TelemetryFile& log : find_logs({{file.input().path}, "n1"}, settings, resolver, ignore_tick))
        gpus += reduce_log(log, settings, Attribution{jobs, log.allocations}, {}, ignore_tick, read_on_host)
                    .report.series.size();
    return gpus;
}

inline void reduce_bytes(std::string_view bytes, const HostReader& read_on_host = nullptr) {
    // A refusal is no failure of a target, so nothing else would show that no input gets as far as a reader.
    static bool is_checked = false;
    if (!std::exchange(is_checked, true))
        require_no_error([] { require(reduce_as_log("timestamp,utilization.gpu\n1773144000,40\n", nullptr) == 1); });
    reduce_as_log(bytes, read_on_host);
}

}  // namespace sluice
