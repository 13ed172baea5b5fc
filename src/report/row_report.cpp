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
Datum share(Maybe value, std::int64_t unit) {
    return value ? Datum{ratio(*value, unit)} : Datum{};
}

template <class Put>
void describe(const GpuRow& row, Put put) {
    put("node", text_or_null(row.node));
    put("gpu", text_or_null(row.gpu));
    put("samples", row.samples);
    put("dropped_samples", row.dropped_samples);
    put("mean_utilization_pct", share(row.mean_utilization_ppm, percent_ppm));
    put("max_memory_mib", share(row.max_memory_bytes, mebibyte));
    put("first_epoch", number_or_null(row.first_epoch));
    put("last_epoch", number_or_null(row.last_epoch));
}

void write_gpu_records(const std::vector<GpuRow>& rows, Format format, Output& output) {
    std::vector<std::string> keys;
    describe(GpuRow{}, [&](std::string_view key, const Datum&) { keys.emplace_back(key); });
    RecordWriter writer{format, keys, output};
    for (const GpuRow& row : rows) {
        std::vector<Datum> record;
        describe(row, [&](std::string_view, const Datum& datum) { record.push_back(datum); });
        writer.add(record);
    }
    writer.finish();
}

void write_job_records(const Rows<Row>& rows, const std::vector<Col>& columns, Format format, Output& output) {
    std::vector<std::string> keys(columns.size());
    std::ranges::transform(columns, keys.begin(), [](Col column) { return std::string{spec_of(column).name}; });
    RecordWriter writer{format, keys, output};
    std::vector<Datum> record(columns.size());
    rows([&](const Row& row) {
        std::ranges::transform(columns, record.begin(), [&](Col column) { return datum_of(row, column); });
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

std::string shown(Maybe value, std::string (*text)(std::int64_t)) {
    return value ? text(*value) : "--";
}

// In the unit that its name ends with.
std::string shown(const Row& row, Col column, const Zone& zone) {
    const ColumnSpec& spec = spec_of(column);
    const Maybe value = row[column];
    if (spec.type == ColumnSpec::Type::flag) return value == 1 ? "yes" : "no";
    if (spec.type == ColumnSpec::Type::percent) return shown(value, percent_ppm);
    if (spec.type != ColumnSpec::Type::number) return shown(row.word(column));
    if (spec.name.ends_with("_epoch") && value) return zone.iso(*value);
    if (spec.name.ends_with("_seconds")) return shown(value, duration_text);
    return spec.name.ends_with("_bytes") ? shown(value, bytes_text) : shown(value);
}

PlainColumn plain_column(Col column, int drop_order) {
    const ColumnSpec& spec = spec_of(column);
    std::string_view name = spec.name;
    for (const std::string_view unit : {"_epoch", "_seconds", "_bytes"})
        name.remove_suffix(name.ends_with(unit) ? unit.size() : 0);
    const bool is_figure = spec.type == ColumnSpec::Type::number || spec.type == ColumnSpec::Type::percent;
    return {std::string{name}, is_figure, drop_order, "", !is_figure && column.index != col::job_id.index};
}

Line line_of(const Row& row) {
    std::vector<std::string> sources;
    for (const auto& each :
         {row.source(col::cpu_source), row.source(col::memory_source), row.source(col::gpu_source)}) {
        if (each && !is_listed(sources, name_of(*each))) sources.emplace_back(name_of(*each));
    }
    // A peak that cannot be believed bounds nothing.
    const bool is_bound = !row[col::gpu_utilization] && row[col::gpu_peak];
    const std::string peak = shown(row[col::gpu_peak], percent_ppm, 0);
    return {shown(row.text(col::job_id)),
            shown(row.text(col::cluster)),
            shown(row.text(col::user)),
            shown(row.text(col::partition)),
            shown(row.text(col::state)),
            shown(row[col::elapsed_s], duration_text),
            shown(row[col::cores]),
            shown(row[col::cpu_efficiency], percent_ppm) + (row[col::cpu_implausible] == 1 ? "?" : ""),
            shown(row[col::memory_bytes], bytes_text),
            shown(row[col::memory_used_bytes], bytes_text),
            shown(row[col::gpus]),
            !is_bound                     ? shown(row[col::gpu_utilization], percent_ppm)
            : row.source(col::gpu_source) ? "<=" + peak
                                          : peak + "?",
            shown(join(sources, "+")),
            shown(text_of(row.reason(col::unmeasured_reason)).word),
            shown(row.text(col::job_name))};
}

}  // namespace

Datum datum_of(const Row& row, Col column) {
    switch (spec_of(column).type) {
        case ColumnSpec::Type::number: return number_or_null(row[column]);
        case ColumnSpec::Type::flag: return row[column] == 1;
        case ColumnSpec::Type::percent: return share(row[column], percent_ppm);
        default: return text_or_null(row.word(column));
    }
}

void write_job_rows(const Rows<Row>& rows, const std::vector<Col>& columns, Format format, const Zone& zone,
                    const Terminal& terminal, Output& output) {
    if (format != Format::text)
        return write_job_records(rows, columns.empty() ? columns_for(ColumnSpec::listed) : columns, format, output);
    std::vector<PlainColumn> header{{"JobID", false, 0, "", false},
                                    {"Cluster", false, 7},
                                    {"User"},
                                    {"Partition", false, 6},
                                    {"State"},
                                    {"Elapsed", true},
                                    {"Cores", true, 1},
                                    {"CPU(%)", true},
                                    {"Mem", true, 3},
                                    {"Used", true, 4},
                                    {"GPUs", true, 2},
                                    {"GPU(%)", true},
                                    {"Source", false, 9},
                                    {"Unmeasured", false, 8},
                                    {"Name"}};
    if (!columns.empty()) header.clear();
    for (const Col column : columns) header.push_back(plain_column(column, header.empty() ? 0 : 1));
    const auto lines = [&](const auto& visit) {
        rows([&](const Row& row) {
            PlainLine line{columns.empty() ? line_of(row) : Line{}};
            for (const Col column : columns) line.cells.push_back(shown(row, column, zone));
            visit(line);
        });
    };
    write_aligned(header, lines, terminal, output);
}

void write_gpu_rows(const std::vector<GpuRow>& rows, Format format, const Zone& zone, const Terminal& terminal,
                    Output& output) {
    if (format != Format::text) return write_gpu_records(rows, format, output);
    const auto time = [&](Maybe epoch) { return epoch ? zone.iso(*epoch) : "--"; };
    const auto lines = [&](const auto& visit) {
        for (const GpuRow& row : rows) {
            visit({{shown(row.node), shown(row.gpu), shown(row.samples), shown(row.dropped_samples),
                    shown(row.mean_utilization_ppm, percent_ppm), shown(row.max_memory_bytes, mebibyte, 0),
                    time(row.first_epoch), time(row.last_epoch)}});
        }
    };
    write_aligned({{"Node"},
                   {"GPU"},
                   {"Samples", true, 1},
                   {"Dropped", true, 2},
                   {"Mean(%)", true},
                   {"Peak(MiB)", true},
                   {"First", false, 3, "", false},
                   {"Last", false, 1, "", false}},
                  lines, terminal, output);
}

}  // namespace sluice
