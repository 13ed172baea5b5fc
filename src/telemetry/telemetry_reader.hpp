// What a reader of one telemetry format does: it takes a file's lines in order and hands samples to a Reducer.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/date_order.hpp"
#include "base/file.hpp"
#include "base/zone.hpp"
#include "telemetry/exporter/metric_table.hpp"
#include "telemetry/reduce/reducer.hpp"

namespace sluice {

class TelemetryReader {
public:
    virtual ~TelemetryReader() = default;
    // Whole lines, the first of which is at `offset`, with the padding of LineBlocks after them.
    virtual void read(std::string_view lines, std::uint64_t offset) = 0;
    // For a last line without a line end: whether it would give a wrong figure, had it been cut off.
    virtual bool may_be_cut(std::string_view /*line*/) const { return false; }
    virtual void finish() {}
};

struct ReaderSetup {
    Reducer& reducer;
    const std::string& node;  // of samples that do not name theirs
    const std::vector<std::string>& fields;
    const Zone& zone;            // of that node
    bool is_node_given = false;  // by --node or telemetry-nodes, which win over what a sample says
    std::function<const Zone&(const std::string& node)> zone_of = {};  // empty if all nodes have the same
    bool are_fields_given = false;                                     // by --fields, and not by the configuration
    DateOrder date_order = DateOrder::unknown;
    DateEvidence* dates = nullptr;
};

// `nvidia-smi --query-gpu=... --format=csv`, also as shell loops and spreadsheets rewrite it; and amd-smi's. It
// also reads `--query-compute-apps`.
std::unique_ptr<TelemetryReader> smi_csv_reader(const ReaderSetup& setup);

// `nvidia-smi dmon`.
bool is_smi_dmon(std::string_view head);
std::unique_ptr<TelemetryReader> smi_dmon_reader(const ReaderSetup& setup);

// `nvidia-smi` without options, or with -l.
bool is_smi_screen(std::string_view head);
std::unique_ptr<TelemetryReader> smi_screen_reader(const ReaderSetup& setup);

// What packaging/slurm/sluice-gpu-log writes. The reader adds to `allocations`, if given.
bool is_prolog_log(std::string_view head);
std::unique_ptr<TelemetryReader> prolog_log_reader(const ReaderSetup& setup, PrologAllocations* allocations);

// The text that Prometheus exporters serve, with a time stamp added to each sample; or promtool's dump.
bool is_exporter_text(std::string_view head);
std::unique_ptr<TelemetryReader> exporter_text_reader(const ReaderSetup& setup, const MetricChanges& metrics,
                                                      const Tick& tick);

}  // namespace sluice
