#include "telemetry/log_file.hpp"

#include <fnmatch.h>
#include <xxhash.h>

#include <filesystem>

#include "base/byte_stream.hpp"
#include "base/error.hpp"
#include "base/line_blocks.hpp"
#include "model/host_list.hpp"
#include "telemetry/log_reader.hpp"
#include "telemetry/spool_layout.hpp"
#include "telemetry/spool_samples.hpp"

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
    if (head.starts_with("Step,Node,Series,")) return LogFormat::profile_extract;
    if (is_prolog_log(head)) return LogFormat::prolog_log;
    if (is_smi_dmon(head)) return LogFormat::smi_dmon;
    if (is_exporter_text(head)) return LogFormat::exporter_text;
    if (is_smi_processes(head, log.fields)) return LogFormat::smi_processes;
    if (is_smi_csv(head) || !log.fields.empty()) return LogFormat::smi_csv;
    fail(
        "{} is neither an nvidia-smi log with a header nor other telemetry (it starts {}); for a CSV log without a "
        "header, name its columns with --fields or the key telemetry-fields",
        log.input.name, excerpt(take_line(head)));
}

std::unique_ptr<LogReader> reader_for(const LogFile& log, const TelemetrySettings& settings, Reducer& reducer,
                                      const Tick& tick, Grants* grants = nullptr) {
    const ReaderSetup setup{reducer, log.node, log.fields, settings.zone};
    if (log.format == LogFormat::prolog_log) return prolog_log_reader(setup, grants);
    if (log.format == LogFormat::smi_dmon) return smi_dmon_reader(setup);
    return log.format == LogFormat::exporter_text ? exporter_text_reader(setup, settings.metrics, tick)
                                                  : smi_csv_reader(setup);
}

void read_lines(const File& file, LogReader& reader, const Tick& tick) {
    LineBlocks blocks{file, 0, tick};
    for (std::string_view block = blocks.next(); !block.empty(); block = blocks.next()) {
        reader.read(block, blocks.offset_of(block.data()));
    }
    reader.finish();
}

// Finds what must be known before the files are handed out.
void preview(LogFile& log, const File& file, std::string_view head, const TelemetrySettings& settings,
             const Tick& tick) {
    if (log.format == LogFormat::profile_extract) return;
    const Attribution nobody{{}};
    const Floors no_floors;
    Reducer reducer{log.input.name, log.format, nobody, no_floors, settings};
    const Tick uncounted = [&](std::uint64_t) { tick(0); };
    if (log.format == LogFormat::spool) {
        // Two segments, since the newest may still be empty.
        reduce_spool(file, reducer, uncounted, 2);
    } else {
        const auto reader = reader_for(log, settings, reducer, uncounted, &log.grants);
        if (log.format == LogFormat::prolog_log) return read_lines(file, *reader, uncounted);
        const std::string padded = std::string{head}.append(LineBlocks::padding_bytes, '\0');
        reader->read({padded.data(), head.size()}, 0);
    }
    FileReport report = reducer.finish().report;
    log.needs_all_jobs = !report.nodes_of_all_jobs.empty();
    log.first_nodes = std::move(report.nodes_of_all_jobs);
    for (const SeriesReport& series : report.series) log.first_nodes.insert(series.key.node);
}

}  // namespace

std::vector<LogFile> find_logs(const TelemetrySource& source, const TelemetrySettings& settings,
                               InputResolver& resolver, const Tick& tick) {
    std::vector<LogFile> logs;
    for (const InputPath& input : resolver.resolve(source.paths, tick)) {
        tick(0);
        const File file = input.open();
        LogFile log;
        log.input = input;
        log.node = node_for(input, source, settings);
        log.fields = source.fields.empty() ? settings.fields : source.fields;
        log.size = file.size();
        std::string head = file.first_bytes(head_bytes);
        if (head.starts_with("\x89HDF")) {
            log.format = LogFormat::profile;
        } else if (is_spool(file)) {
            log.format = LogFormat::spool;
            preview(log, file, head, settings, tick);
            // The rest changes while the collector runs.
            head.resize(SpoolLayout::header_bytes);
        } else {
            head = read_head(file, head_bytes);
            if (without_bom(head).find_first_not_of(" \t\r\n") == std::string_view::npos) continue;
            log.format = format_of(log, without_bom(head));
            preview(log, file, head, settings, tick);
        }
        log.head_hash = XXH3_64bits(head.data(), head.size());
        logs.push_back(std::move(log));
    }
    return logs;
}

Reduction reduce_log(const LogFile& log, const TelemetrySettings& settings, const Attribution& attribution,
                     const Floors& floors, const Tick& tick, ProfileReader read_profile) {
    Reducer reducer{log.input.name, log.format, attribution, floors, settings};
    if (log.format == LogFormat::profile_extract) {
        reducer.reject(0, "sh5util's extract does not name its job, and is left out; the .h5 files are read instead");
    } else if (log.format == LogFormat::spool) {
        reduce_spool(log.input.open(), reducer, tick);
    } else if (log.format != LogFormat::profile) {
        read_lines(log.input.open(), *reader_for(log, settings, reducer, tick), tick);
    } else if (read_profile) {
        read_profile(log, reducer);
        tick(log.size);
    } else {
        fail("{} is an HDF5 file, which only host ranks read; give it to sluice's own --telemetry", log.input.name);
    }
    return reducer.finish();
}

}  // namespace sluice
