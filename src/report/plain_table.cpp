#include "report/plain_table.hpp"

#include <fmt/format.h>

#include "model/rounding.hpp"
#include "report/record_writer.hpp"

namespace sluice {
namespace {

constexpr std::size_t column_gap = 2;
constexpr std::size_t least_bar_width = 6;
constexpr std::size_t most_bar_width = 24;

// A column that is left out has the width 0.
class ColumnWidths {
public:
    explicit ColumnWidths(const std::vector<PlainColumn>& columns) : columns_{columns} {
        for (const PlainColumn& column : columns)
            widths_.push_back(std::max({width_of(column.header), width_of(column.upper_header), std::size_t{1}}));
    }

    void measure(const PlainLine& line) {
        for (std::size_t i = 0; i < widths_.size(); ++i) widths_[i] = std::max(widths_[i], width_of(line.cells[i]));
    }

    // Gives the headers of the columns that it left out.
    std::vector<std::string> fit(std::size_t room) {
        constexpr std::size_t readable = 14;
        const std::vector<std::size_t> whole = widths_;
        std::vector<std::string> left_out;
        cut_to(room, readable);
        while (total() > room) {
            std::size_t most = 0;
            for (std::size_t i = 0; i < widths_.size(); ++i) {
                if (widths_[i] > 0 && (widths_[most] == 0 || columns_[i].drop_order >= columns_[most].drop_order))
                    most = i;
            }
            if (columns_[most].drop_order == 0) break;
            widths_[most] = 0;
            left_out.emplace_back(trim(columns_[most].upper_header + " " + columns_[most].header));
        }
        for (std::size_t i = 0; i < widths_.size(); ++i) widths_[i] = widths_[i] > 0 ? whole[i] : 0;
        cut_to(room, 4);
        return left_out;
    }

    std::size_t total() const {
        std::size_t sum = 0;
        for (const std::size_t width : widths_) sum += width > 0 ? width + column_gap : 0;
        return sum - column_gap;
    }

    std::string text_of(const std::vector<std::string>& cells) const {
        std::string line;
        for (std::size_t i = 0; i < widths_.size(); ++i) {
            if (widths_[i] == 0) continue;
            const std::string cell = cut(cells[i], widths_[i]);
            const std::size_t padding = widths_[i] - width_of(cell);
            line.append(columns_[i].is_figure ? padding : 0, ' ').append(cell);
            line.append(column_gap + (columns_[i].is_figure ? 0 : padding), ' ');
        }
        return line;
    }

private:
    // As sacct does it, with a + in place of the rest.
    static std::string cut(std::string text, std::size_t width) {
        if (width_of(text) <= width) return text;
        std::size_t end = 0;
        for (std::size_t characters = 0; (characters += width_of({&text[end], 1})) < width;) ++end;
        return text.substr(0, end) + "+";
    }

    // The widest first.
    void cut_to(std::size_t room, std::size_t least) {
        while (total() > room) {
            std::size_t* widest = nullptr;
            for (std::size_t i = 0; i < widths_.size(); ++i) {
                if (columns_[i].may_be_cut && widths_[i] > (widest ? *widest : least)) widest = &widths_[i];
            }
            if (!widest) return;
            *widest = std::min(*widest - 1, room);
        }
    }

    const std::vector<PlainColumn>& columns_;
    std::vector<std::size_t> widths_;
};

double figure_in(const Cell& cell) {
    if (const auto* real = std::get_if<double>(&cell.value)) return *real;
    const auto* integer = std::get_if<std::int64_t>(&cell.value);
    return integer ? to_real(*integer) : 0;
}

}  // namespace

void write_aligned(const std::vector<PlainColumn>& columns, const Rows<PlainLine>& lines, const Terminal& terminal,
                   Output& output) {
    ColumnWidths widths{columns};
    bool has_bars = false;
    lines([&](const PlainLine& line) {
        widths.measure(line);
        has_bars = has_bars || line.bar >= 0;
    });
    std::vector<std::string> left_out;
    if (terminal.width > 0) left_out = widths.fit(terminal.width);
    const std::size_t room = terminal.width - std::min(terminal.width, widths.total() + column_gap);
    const std::size_t bar_length = has_bars && room >= least_bar_width ? std::min(room, most_bar_width) : 0;
    for (const auto part : {&PlainColumn::upper_header, &PlainColumn::header}) {
        std::vector<std::string> cells(columns.size());
        std::ranges::transform(columns, cells.begin(), part);
        const std::string text = widths.text_of(cells);
        if (!without_padding(text).empty()) output.write(terminal.bold(without_padding(text)) + "\n");
    }
    lines([&](const PlainLine& line) {
        const std::string text = widths.text_of(line.cells);
        const std::string bar = terminal.bar(line.bar, bar_length);
        output.write(line.is_total ? terminal.bold(without_padding(text))
                     : bar.empty() ? std::string{without_padding(text)}
                                   : text + terminal.yellow(bar));
        output.write("\n");
    });
    if (!left_out.empty())
        output.write(
            terminal.paragraph(fmt::format("A wider window, or a pipe, also shows: {}.", join(left_out, ", "))));
}

void write_plain_table(const Table& table, const Terminal& terminal, Output& output) {
    std::vector<PlainColumn> columns;
    std::vector<std::size_t> places;
    for (const Column& column : table.columns) {
        if (column.kind == Column::Kind::hidden) continue;
        const bool is_figure = column.kind != Column::Kind::text;
        const bool has_two = !column.subheader.empty();
        columns.push_back({printable(has_two ? column.subheader : column.header), is_figure,
                           is_figure && column.key != table.bar_key ? 1 : 0, has_two ? printable(column.header) : ""});
        places.push_back(table.place_of(column.key));
    }
    const std::size_t barred = table.place_of(table.bar_key);
    double full = table.bar_key == "full_pct" ? 100 : 0;
    for (const auto& row : table.rows) full = std::max(full, barred < row.size() ? figure_in(row[barred]) : 0);
    const auto lines = [&](const auto& visit) {
        const auto line_of = [&](const std::vector<Cell>& row, double bar) {
            PlainLine line{{}, bar, &row == &table.total};
            for (const std::size_t place : places) line.cells.push_back(printable(text_of(row[place])));
            return line;
        };
        for (const auto& row : table.rows) visit(line_of(row, full > 0 ? figure_in(row[barred]) / full : -1));
        if (!table.total.empty()) visit(line_of(table.total, -1));
    };
    write_aligned(columns, lines, terminal, output);
}

std::string period_text(const ReportContext& context) {
    if (!context.period) return "";
    const auto shown = [&](std::int64_t time) {
        return context.zone.format(time, context.zone.to_wall(time) % day_s == 0 ? "%Y-%m-%d" : "%Y-%m-%d %H:%M");
    };
    return fmt::format("from {} to {}", shown(context.period->start), shown(context.period->end));
}

void write_plain_findings(const std::vector<Finding>& findings, const ReportContext& context, const Terminal& terminal,
                          Output& output) {
    for (const Finding& finding : findings) {
        const bool is_first = &finding == findings.data();
        std::string title = finding.title;
        if (is_first && context.period) title += " " + period_text(context);
        if (is_first && !finding.filters.empty()) title += ", with " + finding.filters;
        output.write((is_first ? "" : "\n") + terminal.paragraph(printable(title)) + "\n");
        write_plain_table(finding.table, terminal, output);
        if (!finding.notes.empty()) output.write("\n");
        for (const std::string& note : finding.notes) output.write(terminal.paragraph(printable(note)));
    }
}

void write_table_records(const Table& table, Format format, Output& output) {
    std::vector<std::string> keys(table.columns.size());
    std::ranges::transform(table.columns, keys.begin(), &Column::key);
    RecordWriter writer{format, keys, output};
    std::vector<Datum> record(keys.size());
    for (const auto& row : table.rows) {
        std::ranges::transform(row, record.begin(), [](const Cell& cell) { return datum_of(cell.value); });
        writer.add(record);
    }
    writer.finish();
}

}  // namespace sluice
