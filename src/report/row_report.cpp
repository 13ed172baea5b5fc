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

Datum datum_of(const Row& row, Col column) {
    switch (spec_of(column).type) {
        case ColumnSpec::Type::number: return number(row[column]);
        case ColumnSpec::Type::flag: return row[column] == 1;
        case ColumnSpec::Type::percent: return share(row[column], percent_ppm);
        case ColumnSpec::Type::source: return row[column] ? Datum{name_of(*row.source(column))} : Datum{};
        case ColumnSpec::Type::reason: return text_or_null(text_of(row.reason(column)).word);
        default: return text_or_null(row.text(column));
    }
}

template <class Put>
void describe(const Row& row, Put put) {
    static const std::vector<Col> listed = columns_for(ColumnSpec::listed);
    for (const Col column : listed) put(spec_of(column).name, datum_of(row, column));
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

template <class Item>
void write_records(const Rows<Item>& rows, Format format, Output& output) {
    std::vector<std::string> keys;
    describe(Item{}, [&](std::string_view key, const Datum&) { keys.emplace_back(key); });
    RecordWriter writer{format, keys, output};
    std::vector<Datum> record;
    rows([&](const Item& row) {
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
            shown(row[col::elapsed_s], hour_s),
            shown(row[col::cores]),
            shown(row[col::cpu_efficiency], percent_ppm) + (row[col::cpu_implausible] == 1 ? "?" : ""),
            shown(row[col::memory_bytes], gibibyte),
            shown(row[col::memory_used_bytes], gibibyte),
            shown(row[col::gpus]),
            !is_bound                     ? shown(row[col::gpu_utilization], percent_ppm)
            : row.source(col::gpu_source) ? "<=" + peak
                                          : peak + "?",
            shown(join(sources, "+")),
            shown(text_of(row.reason(col::unmeasured_reason)).word),
            shown(row.text(col::job_name))};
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

void write_job_rows(const Rows<Row>& rows, Format format, Output& output) {
    if (format != Format::text) return write_records(rows, format, output);
    const Line header{"JobID",    "Cluster",   "User", "Partition", "State",  "Hours",      "Cores", "CPU(%)",
                      "Mem(GiB)", "Used(GiB)", "GPUs", "GPU(%)",    "Source", "Unmeasured", "Name"};
    const auto lines = [&](const auto& visit) { rows([&](const Row& row) { visit(line_of(row)); }); };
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
