#include "telemetry/log_file.hpp"

#include <fnmatch.h>
#include <xxhash.h>

#include <filesystem>

#include "base/byte_stream.hpp"
#include "base/error.hpp"
#include "base/line_blocks.hpp"
#include "model/host_list.hpp"
#include "telemetry/log_reader.hpp"

namespace sluice {
namespace {

constexpr std::size_t head_bytes = std::size_t{64} << 10;

std::string node_for(const InputPath& input, const TelemetrySource& source, const TelemetrySettings& settings) {
    if (!source.node.empty()) return node_key(source.node);
    for (const auto& [pattern, node] : settings.nodes_by_pattern) {
        if (::fnmatch(("*/" + pattern).c_str(), input.path.c_str(), 0) == 0 || pattern == input.path)
            return node_key(node);
    }
    const std::string name = std::filesystem::path{input.name}.filename();
    return lower(name.substr(0, name.find('.')));
}

LogFormat format_of(const LogFile& log, std::string_view head) {
    if (is_exporter_text(head)) return LogFormat::exporter_text;
    if (is_smi_csv(head) || !log.fields.empty()) return LogFormat::smi_csv;
    fail(
        "{} is neither an nvidia-smi CSV log with a header nor exporter text (it starts {}); for a log without a "
        "header, name its columns with --fields or the key telemetry-fields",
        log.input.name, excerpt(take_line(head)));
}

std::unique_ptr<LogReader> reader_for(const LogFile& log, const TelemetrySettings& settings, Reducer& reducer) {
    const ReaderSetup setup{reducer, log.node, log.fields, settings.zone};
    return log.format == LogFormat::smi_csv ? smi_csv_reader(setup) : exporter_text_reader(setup);
}

std::set<std::string> nodes_in(const LogFile& log, const TelemetrySettings& settings, std::string_view head) {
    const Attribution nobody{{}};
    const Floors no_floors;
    Reducer reducer{log.input.name, log.format, nobody, no_floors, 0};
    reader_for(log, settings, reducer)->read(head, 0);
    std::set<std::string> nodes;
    for (const SeriesReport& series : reducer.finish().report.series) nodes.insert(series.key.node);
    return nodes;
}

}  // namespace

std::vector<LogFile> find_logs(const TelemetrySource& source, const TelemetrySettings& settings,
                               InputResolver& resolver, const Tick& tick) {
    std::vector<LogFile> logs;
    for (const InputPath& input : resolver.resolve(source.paths, tick)) {
        tick(0);
        const File file = input.open();
        const std::string head = read_head(file, head_bytes);
        if (without_bom(head).find_first_not_of(" \t\r\n") == std::string_view::npos) continue;
        LogFile& log = logs.emplace_back();
        log.input = input;
        log.node = node_for(input, source, settings);
        log.fields = source.fields.empty() ? settings.fields : source.fields;
        log.format = format_of(log, without_bom(head));
        log.size = file.size();
        log.head_hash = XXH3_64bits(head.data(), head.size());
        log.first_nodes = nodes_in(log, settings, head);
    }
    return logs;
}

Reduction reduce_log(const LogFile& log, const TelemetrySettings& settings, const Attribution& attribution,
                     const Floors& floors, const Tick& tick) {
    const File file = log.input.open();
    Reducer reducer{log.input.name, log.format, attribution, floors, settings.max_gap_s};
    const auto reader = reader_for(log, settings, reducer);
    LineBlocks blocks{file, 0, tick};
    for (std::string_view block = blocks.next(); !block.empty(); block = blocks.next()) {
        reader->read(block, blocks.offset_of(block.data()));
    }
    reader->finish();
    return reducer.finish();
}

}  // namespace sluice
