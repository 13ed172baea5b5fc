#include "report/row_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"
#include "report/record_writer.hpp"

namespace sluice {
namespace {

// For programs.
Datum number(Maybe value) {
    return value ? Datum{*value} : Datum{};
}

Datum share(Maybe value, std::int64_t unit) {
    return value ? Datum{ratio(*value, unit)} : Datum{};
}

Datum source(std::optional<Source> value) {
    return value ? Datum{name_of(*value)} : Datum{};
}

template <class Put>
void describe(const JobRow& row, Put put) {
    put("cluster", text_or_null(row.cluster));
    put("job_id", text_or_null(row.job_id));
    put("job_name", text_or_null(row.job_name));
    put("user", text_or_null(row.user));
    put("account", text_or_null(row.account));
    put("partition", text_or_null(row.partition));
    put("qos", text_or_null(row.qos));
    put("state", text_or_null(row.state));
    put("submit_epoch", number(row.submit));
    put("start_epoch", number(row.start));
    put("end_epoch", number(row.end));
    put("elapsed_seconds", number(row.elapsed_s));
    put("time_limit_seconds", number(row.time_limit_s));
    put("node_list", text_or_null(row.node_list));
    put("nodes", number(row.nodes));
    put("cores", number(row.cores));
    put("gpus", number(row.gpus));
    put("cpu_efficiency_pct", share(row.cpu_efficiency_ppm, percent_ppm));
    put("cpu_implausible", row.cpu_implausible);
    put("cpu_source", source(row.cpu_source));
    put("memory_requested_bytes", number(row.memory_requested_bytes));
    put("memory_used_bytes", number(row.memory_used_bytes));
    put("memory_source", source(row.memory_source));
    put("gpu_utilization_pct", share(row.gpu_utilization_ppm, percent_ppm));
    put("gpu_peak_utilization_pct", share(row.gpu_peak_ppm, percent_ppm));
    put("gpu_coverage_pct", share(row.gpu_coverage_ppm, percent_ppm));
    put("gpu_source", source(row.gpu_source));
    put("gpu_memory_used_bytes", number(row.gpu_memory_used_bytes));
    put("gpu_memory_source", source(row.gpu_memory_source));
    put("gpu_energy_joules", number(row.gpu_energy_joules));
    put("network_sent_bytes", number(row.network_sent_bytes));
    put("network_received_bytes", number(row.network_received_bytes));
    put("requested_cores", number(row.requested_cores));
    put("memory_is_upper_bound", row.memory_is_upper_bound);
    put("unmeasured_reason", text_or_null(text_of(row.unmeasured_reason).word));
}

template <class Put>
void describe(const GpuRow& row, Put put) {
    put("node", text_or_null(row.node));
    put("gpu", text_or_null(row.gpu));
    put("samples", row.samples);
    put("dropped_samples", row.dropped_samples);
    put("mean_utilization_pct", share(row.mean_utilization_ppm, percent_ppm));
    put("max_memory_mib", share(row.max_memory_bytes, mebibyte));
    put("first_epoch", number(row.first_epoch));
    put("last_epoch", number(row.last_epoch));
}

template <class Row>
void write_records(const Rows<Row>& rows, Format format, Output& output) {
    std::vector<std::string> keys;
    describe(Row{}, [&](std::string_view key, const Datum&) { keys.emplace_back(key); });
    RecordWriter writer{format, keys, output};
    std::vector<Datum> record;
    rows([&](const Row& row) {
        record.clear();
        describe(row, [&](std::string_view, const Datum& datum) { record.push_back(datum); });
        writer.add(record);
    });
    writer.finish();
}

// For people.
using Line = std::vector<std::string>;

std::string shown(std::string_view value) {
    return value.empty() ? "--" : printable(value);
}

std::string shown(Maybe value) {
    return value ? fmt::to_string(*value) : "--";
}

std::string shown(Maybe value, std::int64_t unit, int decimals = 1) {
    return value ? fmt::format("{:.{}f}", ratio(*value, unit), decimals) : "--";
}

Line line_of(const JobRow& row) {
    std::vector<std::string> sources;
    for (const auto& each : {row.cpu_source, row.memory_source, row.gpu_source}) {
        if (each && !is_listed(sources, name_of(*each))) sources.emplace_back(name_of(*each));
    }
    // A peak that cannot be believed bounds nothing.
    const bool is_bound = !row.gpu_utilization_ppm && row.gpu_peak_ppm;
    const std::string peak = shown(row.gpu_peak_ppm, percent_ppm, 0);
    return {shown(row.job_id),
            shown(row.cluster),
            shown(row.user),
            shown(row.partition),
            shown(row.state),
            shown(row.elapsed_s, hour_s),
            shown(row.cores),
            shown(row.cpu_efficiency_ppm, percent_ppm) + (row.cpu_implausible ? "?" : ""),
            shown(row.memory_requested_bytes, gibibyte),
            shown(row.memory_used_bytes, gibibyte),
            shown(row.gpus),
            !is_bound        ? shown(row.gpu_utilization_ppm, percent_ppm)
            : row.gpu_source ? "<=" + peak
                             : peak + "?",
            shown(join(sources, "+")),
            shown(text_of(row.unmeasured_reason).word),
            shown(row.job_name)};
}

// `figures` has an R for each column that is right-aligned. The rows are gone through twice, for the widths first.
void write_aligned(const Line& header, std::string_view figures, const Rows<Line>& lines, Output& output) {
    std::vector<std::size_t> widths(header.size());
    const auto measure = [&](const Line& line) {
        for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], width_of(line[i]));
    };
    const auto write = [&](const Line& line) {
        for (std::size_t i = 0; i < line.size(); ++i) {
            const bool is_last = i + 1 == line.size();
            const std::string padding(widths[i] - width_of(line[i]), ' ');
            output.write(figures[i] == 'R' ? padding + line[i] : is_last ? line[i] : line[i] + padding);
            output.write(is_last ? "\n" : "  ");
        }
    };
    measure(header);
    lines(measure);
    write(header);
    lines(write);
}

}  // namespace

void write_job_rows(const Rows<JobRow>& rows, Format format, Output& output) {
    if (format != Format::text) return write_records(rows, format, output);
    const Line header{"JobID",    "Cluster",   "User", "Partition", "State",  "Hours",      "Cores", "CPU(%)",
                      "Mem(GiB)", "Used(GiB)", "GPUs", "GPU(%)",    "Source", "Unmeasured", "Name"};
    const auto lines = [&](const auto& visit) { rows([&](const JobRow& row) { visit(line_of(row)); }); };
    write_aligned(header, "LLLLLRRRRRRRLLL", lines, output);
}

void write_gpu_rows(const std::vector<GpuRow>& rows, Format format, const Zone& zone, Output& output) {
    const auto all = [&](const auto& visit) { std::for_each(rows.begin(), rows.end(), visit); };
    if (format != Format::text) return write_records<GpuRow>(all, format, output);
    const auto time = [&](Maybe epoch) { return epoch ? zone.iso(*epoch) : "--"; };
    const auto lines = [&](const auto& visit) {
        for (const GpuRow& row : rows) {
            visit({shown(row.node), shown(row.gpu), shown(row.samples), shown(row.dropped_samples),
                   shown(row.mean_utilization_ppm, percent_ppm), shown(row.max_memory_bytes, mebibyte, 0),
                   time(row.first_epoch), time(row.last_epoch)});
        }
    };
    write_aligned({"Node", "GPU", "Samples", "Dropped", "Mean(%)", "Peak(MiB)", "First", "Last"}, "LLRRRRLL", lines,
                  output);
}

}  // namespace sluice
