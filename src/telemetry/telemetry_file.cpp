#include "telemetry/telemetry_file.hpp"

#include <fnmatch.h>
#include <xxhash.h>

#include <algorithm>

#include "base/byte_stream.hpp"
#include "base/error.hpp"
#include "base/line_blocks.hpp"
#include "model/host_list.hpp"
#include "telemetry/nvidia_smi/smi_columns.hpp"
#include "telemetry/spool/spool_layout.hpp"
#include "telemetry/spool/spool_samples.hpp"
#include "telemetry/telemetry_reader.hpp"
#include "telemetry/unread_forms.hpp"

namespace sluice {
namespace {

constexpr std::size_t head_bytes = std::size_t{64} << 10;

constexpr int most_passes = 4;

// Empty unless --node or telemetry-nodes gives one.
std::string given_node(const InputPath& input, const TelemetrySource& source, const TelemetrySettings& settings) {
    if (!source.node.empty()) return node_key(source.node);
    for (const auto& [pattern, node] : settings.nodes_by_pattern) {
        if (::fnmatch(("*/" + pattern).c_str(), input.place().c_str(), 0) == 0 || pattern == input.place())
            return node_key(node);
    }
    return "";
}

std::string node_by_name(const InputPath& input) {
    const std::string name = input.file_name();
    return lower(name.substr(0, name.find('.')));
}

// Why `read`, which is given a tick to call, could not read its file; empty if it could. What the tick throws is the
// run's failure and not the file's, and so is a wrong configuration.
template <class Read>
std::string problem_in(const Tick& tick, Read read) {
    bool is_in_tick = false;
    try {
        read([&](std::uint64_t bytes) {
            is_in_tick = true;
            tick(bytes);
            is_in_tick = false;
        });
        return "";
    } catch (const Error& error) {
        if (is_in_tick || error.status() == ExitStatus::usage) throw;
        return error.what();
    }
}

bool is_prometheus_answer(std::string_view head) {
    const auto goes_on_with = [&](char next) {
        head.remove_prefix(std::min(head.size(), head.find_first_not_of(" \t\r\n")));
        return head.starts_with(next);
    };
    // The lines of promtool's dump open with a brace too, but not with a quote after it.
    if (!goes_on_with('{')) return false;
    head.remove_prefix(1);
    return goes_on_with('"') &&
           (contains(head, "\"resultType\"") || contains(head, "\"errorType\"") || contains(head, "\"metric\""));
}

TelemetryFormat format_of(const TelemetryFile& log, std::string_view head) {
    if (head.starts_with("Step,Node,Series,")) return TelemetryFormat::profile_extract;
    if (is_prometheus_answer(head)) return TelemetryFormat::prometheus;
    if (is_prolog_log(head)) return TelemetryFormat::prolog_log;
    if (is_smi_dmon(head)) return TelemetryFormat::smi_dmon;
    if (is_exporter_text(head)) return TelemetryFormat::exporter_text;
    if (is_smi_screen(head)) return TelemetryFormat::smi_screen;
    refuse_unread_form(log.input.name, head);
    if (smi::lists_processes(head, log.fields, log.are_fields_given)) return TelemetryFormat::smi_processes;
    if (smi::has_header(head) || !log.fields.empty()) return TelemetryFormat::smi_csv;
    fail("{} {}", log.input.name, why_not_telemetry(head));
}

// The order of a log's dates, which is known only once all of them have been read.
struct LogDates {
    DateOrder order = DateOrder::unknown;
    DateEvidence evidence;
};

std::unique_ptr<TelemetryReader> reader_for(const TelemetryFile& log, const TelemetrySettings& settings,
                                            Reducer& reducer, LogDates& dates, const Tick& tick,
                                            PrologAllocations* allocations = nullptr) {
    ReaderSetup setup{reducer, log.node, log.fields, zone_of(log.node, settings), log.is_node_given};
    if (!settings.zones_by_pattern.empty())
        setup.zone_of = [&settings](const std::string& node) -> const Zone& { return zone_of(node, settings); };
    setup.are_fields_given = log.are_fields_given;
    setup.date_order = dates.order;
    setup.dates = &dates.evidence;
    if (log.format == TelemetryFormat::smi_screen) return smi_screen_reader(setup);
    if (log.format == TelemetryFormat::prolog_log) return prolog_log_reader(setup, allocations);
    if (log.format == TelemetryFormat::smi_dmon) return smi_dmon_reader(setup);
    return log.format == TelemetryFormat::exporter_text ? exporter_text_reader(setup, settings.metrics, tick)
                                                        : smi_csv_reader(setup);
}

void read_lines(const File& file, TelemetryReader& reader, Reducer& reducer, const Tick& tick) {
    LineBlocks blocks{file, 0, tick};
    for (std::string_view block = blocks.next(); !block.empty(); block = blocks.next()) {
        const std::uint64_t offset = blocks.offset_of(block.data());
        const std::string_view line = block.substr(0, block.size() - 1);
        if (blocks.lacks_last_newline() && reader.may_be_cut(line)) {
            reducer.reject(offset, fmt::format("{} has no line end, and may have been cut off", excerpt(line)));
        } else {
            reader.read(block, offset);
        }
    }
    reader.finish();
}

// Finds what must be known before the files are handed out.
void preview(TelemetryFile& log, const File& file, std::string_view head, const TelemetrySettings& settings,
             const Tick& tick) {
    if (log.format == TelemetryFormat::profile_extract || log.format == TelemetryFormat::prometheus) return;
    const Attribution nobody{{}};
    const CoveredUntil no_floors;
    Reducer reducer{log.input.name, log.format, nobody, no_floors, settings};
    const Tick uncounted = [&](std::uint64_t) { tick(0); };
    if (log.format == TelemetryFormat::spool) {
        // Two segments, since the newest may still be empty.
        reduce_spool(file, reducer, uncounted, 2);
    } else {
        LogDates dates;
        const auto reader = reader_for(log, settings, reducer, dates, uncounted, &log.allocations);
        if (log.format == TelemetryFormat::prolog_log) return read_lines(file, *reader, reducer, uncounted);
        const std::string padded = std::string{head}.append(LineBlocks::padding_bytes, '\0');
        reader->read({padded.data(), head.size()}, 0);
    }
    FileReport report = reducer.finish().report;
    log.needs_all_jobs = !report.nodes_of_all_jobs.empty();
    log.first_nodes = std::move(report.nodes_of_all_jobs);
    for (const SeriesReport& series : report.series) log.first_nodes.insert(series.key.node);
}

// False for an empty file.
bool examine(TelemetryFile& log, const TelemetrySettings& settings, const Tick& tick) {
    const File file = log.input.open();
    log.size = file.size();
    std::string head = file.first_bytes(head_bytes);
    if (head.starts_with("\x89HDF")) {
        log.format = TelemetryFormat::profile;
    } else if (is_spool(file)) {
        log.format = TelemetryFormat::spool;
        preview(log, file, head, settings, tick);
        // The rest changes while the collector runs.
        head.resize(SpoolLayout::header_bytes);
    } else {
        head = read_head(file, head_bytes);
        if (without_bom(head).find_first_not_of(" \t\r\n") == std::string_view::npos) return false;
        log.format = format_of(log, without_bom(head));
        preview(log, file, head, settings, tick);
    }
    log.head_hash = XXH3_64bits(head.data(), head.size());
    return true;
}

void feed(Reducer& reducer, const TelemetryFile& log, const TelemetrySettings& settings, LogDates& dates,
          const Tick& tick, const HostReader& read_on_host) {
    if (log.format == TelemetryFormat::profile_extract) {
        reducer.reject(
            0, "sh5util's extract does not name its job, and is left out; give --telemetry the .h5 files instead");
    } else if (log.format == TelemetryFormat::spool) {
        reduce_spool(log.input.open(), reducer, tick);
    } else if (log.format == TelemetryFormat::profile || log.format == TelemetryFormat::prometheus) {
        read_on_host(log, settings, reducer, tick);
    } else {
        read_lines(log.input.open(), *reader_for(log, settings, reducer, dates, tick), reducer, tick);
    }
}

}  // namespace

const Zone& zone_of(const std::string& node, const TelemetrySettings& settings) {
    const Zone* zone = &settings.zone;
    std::size_t longest = 0;
    for (const auto& [pattern, its_zone] : settings.zones_by_pattern) {
        bool matches = ::fnmatch(lower(pattern).c_str(), node.c_str(), 0) == 0;
        for_each_host(pattern, [&](std::string_view host) { matches = matches || node_key(host) == node; });
        if (!matches || pattern.size() <= longest) continue;
        zone = &its_zone;
        longest = pattern.size();
    }
    return *zone;
}

std::vector<TelemetryFile> find_logs(const TelemetrySource& source, const TelemetrySettings& settings,
                                     InputResolver& resolver, const Tick& tick) {
    std::vector<TelemetryFile> logs;
    for (const InputPath& input : resolver.resolve(source.paths, tick)) {
        tick(0);
        TelemetryFile log;
        log.input = input;
        log.node = given_node(input, source, settings);
        log.is_node_given = !log.node.empty();
        if (!log.is_node_given) log.node = node_by_name(input);
        log.fields = source.fields.empty() ? settings.fields : source.fields;
        log.are_fields_given = !source.fields.empty();
        bool has_content = true;
        if (input.passed_over.empty())
            log.problem = problem_in(tick, [&](const Tick& inner) { has_content = examine(log, settings, inner); });
        if (has_content) logs.push_back(std::move(log));
    }
    return logs;
}

Reduction reduce_log(const TelemetryFile& log, const TelemetrySettings& settings, const Attribution& attribution,
                     const CoveredUntil& covered_until, const Tick& tick, const HostReader& read_on_host) {
    if (log.format == TelemetryFormat::profile && !read_on_host)
        fail("{} is an HDF5 file, which only host ranks read; give it to sluice's own --telemetry", log.input.name);
    if (log.format == TelemetryFormat::prometheus && !read_on_host) {
        fail("{} is an answer of Prometheus, which only host ranks read; give it to sluice's own --telemetry",
             log.input.name);
    }
    Reduction result;
    LogDates dates;
    const auto needs_date_order = [&] { return dates.order == DateOrder::unknown && !dates.evidence.is_empty(); };
    const auto reduce_until_sure = [&](const Tick& inner) {
        Corrections corrections;
        for (int pass = 1; pass == 1 || std::exchange(corrections.has_news, false); ++pass) {
            corrections.is_final = pass == most_passes;
            Reducer reducer{log.input.name, log.format, attribution, covered_until, settings, &corrections};
            feed(
                reducer, log, settings, dates, [&](std::uint64_t bytes) { inner(pass == 1 ? bytes : 0); },
                read_on_host);
            if (needs_date_order()) return;
            if (!corrections.has_news) result = reducer.finish();
        }
    };
    const auto reduce = [&](const Tick& inner) {
        reduce_until_sure(inner);
        if (!needs_date_order()) return;
        dates.order = dates.evidence.settle(log.input.open(), settings.date_order);
        reduce_until_sure([&](std::uint64_t /*bytes*/) { inner(0); });
    };
    std::string problem = log.problem.empty() ? problem_in(tick, reduce) : log.problem;
    if (!problem.empty()) result.report.problem = std::move(problem);
    return result;
}

}  // namespace sluice
