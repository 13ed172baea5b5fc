// Telemetry files: finding out what each is, and reducing one.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <functional>
#include <optional>
#include "base/input_path.hpp"
#include "telemetry/records.hpp"
#include "telemetry/reduce/attribution.hpp"
#include "telemetry/reduce/reducer.hpp"
#include "telemetry/server_part.hpp"

namespace sluice {

// Where one process finds its telemetry.
struct TelemetrySource {
    std::vector<std::string> paths;
    std::string node = {};                          // of the logs that do not name theirs; empty: by the file's name
    std::vector<std::string> fields = {};           // in place of the configured ones
    std::optional<PrometheusSettings> server = {};  // on rank 0 alone

    template <class Archive>
    void serialize(Archive& archive) {
        archive(paths, node, fields);
    }
};

struct TelemetryFile {
    InputPath input;
    TelemetryFormat format = TelemetryFormat::smi_csv;
    std::string node;
    bool is_node_given = false;
    std::string problem;  // why it cannot be used, with its name
    std::vector<std::string> fields;
    bool are_fields_given = false;
    std::uint64_t size = 0;
    std::uint64_t head_hash = 0;
    std::set<std::string> first_nodes;  // those that its first lines speak of
    bool needs_all_jobs = false;        // they have figures for jobs without GPUs too
    PrologAllocations allocations;      // all of a prolog log, since other ranks' files need them
    std::optional<ServerPart> part;     // if it is not a file, but a node's series on a server

    template <class Archive>
    void serialize(Archive& archive) {
        archive(input, format, node, is_node_given, problem, fields, are_fields_given, size, head_hash, first_nodes,
                needs_all_jobs, allocations, part);
    }
};

// The zone of a node's time stamps.
const Zone& zone_of(const std::string& node, const TelemetrySettings& settings);

// Leaves out empty files. Any other file that is not telemetry has a `problem`, or its input is `passed_over`.
std::vector<TelemetryFile> find_logs(const TelemetrySource& source, const TelemetrySettings& settings,
                                     InputResolver& resolver, const Tick& tick);

// Slurm's profiles need HDF5 and Prometheus' answers need JSON, which only host ranks link.
using HostReader = std::function<void(const TelemetryFile&, const TelemetrySettings&, Reducer&, const Tick&)>;

// A file that cannot be used gives nothing but its `problem`.
Reduction reduce_log(const TelemetryFile& log, const TelemetrySettings& settings, const Attribution& attribution,
                     const CoveredUntil& covered_until, const Tick& tick, const HostReader& read_on_host = nullptr);

}  // namespace sluice
