// The round that `sluice doctor` holds before a run: each rank tells rank 0 about itself and its own telemetry.
// A file that cannot be read is a value here, so that it hides neither the other files nor the other ranks.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ranks/bluefield.hpp"
#include "ranks/team.hpp"
#include "telemetry/telemetry_file.hpp"

namespace sluice {

struct TelemetrySurvey {
    std::vector<std::string> paths;
    std::map<std::string, std::int64_t> newest_ms_by_node;  // `no_time` if no sample has a time
    std::set<std::string> nodes_with_other_figures;         // of CPU, memory or the network
    std::int64_t files_of_jobs = 0;  // prolog logs, process lists and profiles, which grow only while a job runs
    std::vector<std::string> gaps;   // in the last records of spools
    std::vector<std::string> problems;
    bool used_up_a_pipe = false;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(paths, newest_ms_by_node, nodes_with_other_figures, files_of_jobs, gaps, problems, used_up_a_pipe);
    }
};

struct RankFacts {
    Role role = Role::host;
    std::string node;
    std::string architecture;
    std::string mpi_version;
    Card card;
    TelemetrySurvey telemetry;
    // Rank 0 measures these. The true offset is within the error of the measured one.
    std::int64_t clock_offset_us = 0;
    std::int64_t clock_error_us = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(role, node, architecture, mpi_version, card, telemetry);
    }
};

struct CheckupOrder {
    std::string sysfs_root;
    TelemetrySettings settings;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(sysfs_root, settings);
    }
};

// Heartbeats go on while a pipe is waited for, so one that stays silent would hold the run for ever. This tick fails
// with `complaint` once no byte has come for that long.
Tick with_stall_timeout(Tick tick, std::chrono::milliseconds patience, std::string complaint);

// Microseconds since the epoch.
using WallClock = std::function<std::int64_t()>;
std::int64_t system_time_us();

// On rank 0, whose own telemetry is `source`. By rank. Afterwards the others wait for a run, or to be stopped.
std::vector<RankFacts> lead_checkup(Link& link, const CheckupOrder& order, const TelemetrySource& source,
                                    std::chrono::milliseconds timeout, const HostReader& read_on_host = nullptr);

// On every other rank: the team of the run, after the checkup if rank 0 holds one.
Team join_run(Link& link, Role role, const TelemetrySource& source = {}, const WallClock& clock = system_time_us);

}  // namespace sluice
