// A segment's tables, named once for the writer and the reader. The jobs' own columns are those of model/columns.inc.
// A later version may add columns, which read as unknown where they are missing, but never renames or reinterprets one.
#pragma once

#include <algorithm>
#include <cstdint>

#include "model/columns.hpp"
#include "model/readings.hpp"

namespace sluice {

constexpr const char* jobs_table = "jobs";
constexpr const char* measures_table = "measures";
constexpr const char* summary_nodes_table = "summary_nodes";
constexpr const char* summary_gpus_table = "summary_gpus";
constexpr const char* telemetry_gpus_table = "telemetry_gpus";
constexpr const char* gpu_nodes_table = "gpu_nodes";

// Of the jobs: the place that a row had before the segment was sorted.
constexpr const char* input_row_column = "input_row";
// Of the GPU nodes: the two sets of model/gpu_nodes.hpp, as a cluster and a name for each node.
constexpr const char* shown_nodes_dataset = "shown_text";
constexpr const char* believed_nodes_dataset = "believed_text";
// A column of text counts the texts in the dataset of its name and this.
constexpr const char* text_suffix = "_text";

// What a job's AdminComment is cut down to once its summary is decoded.
constexpr std::string_view decoded_comment = "JS1:";

inline const char* table_of(const ColumnSpec& spec) {
    return spec.is_derived() ? measures_table : jobs_table;
}

// The rest of a job's row: how many rows it has in the other tables, and what telemetry said of it.
struct RowExtras {
    Maybe summary_nodes;  // unknown without a decoded summary
    Maybe summary_gpus;
    Maybe telemetry_gpus;  // unknown without telemetry
    Maybe summary_span_s;
    Maybe cpu_ms;  // unknown unless telemetry has a reading of the CPU; the rest of it is `cpu`
    CpuReading cpu;
    TelemetryReadings telemetry;  // without its lists, its `cpu` and its sums
    std::string_view telemetry_sums;
};

// Puts a stored number back. A member that cannot be unknown then gets 0.
template <class T>
void restore(T& member, std::int64_t value) {
    if constexpr (std::is_same_v<T, Maybe>) {
        member = value == unknown_value ? Maybe{} : Maybe{value};
    } else if constexpr (std::is_same_v<T, Unmeasured>) {
        member = reason_numbered(value);
    } else {
        member = static_cast<T>(std::max<std::int64_t>(value, 0));
    }
}

// `column` gets each name with its member.
struct NodeColumns {
    using Item = SummaryNode;

    template <class Node, class Visit>
    static void each(Node& node, Visit column) {
        column("name", node.name);
        column("cores", node.cores);
        column("cpu_ms", node.cpu_ms);
        column("used_bytes", node.used_bytes);
        column("total_bytes", node.total_bytes);
        column("has_gpu_utilization", node.has_gpu_utilization);
        column("has_gpu_used_memory", node.has_gpu_used_memory);
        column("has_gpu_total_memory", node.has_gpu_total_memory);
    }
};

struct GpuColumns {
    using Item = GpuReading;

    template <class Gpu, class Visit>
    static void each(Gpu& gpu, Visit column) {
        column("utilization_ppm", gpu.utilization_ppm);
        column("used_bytes", gpu.used_bytes);
        column("total_bytes", gpu.total_bytes);
        column("node", gpu.node);
        column("name", gpu.name);
    }
};

}  // namespace sluice
