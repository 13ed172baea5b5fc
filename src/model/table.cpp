#include "model/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <utility>
#include "base/text.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

// The fewest decimals, at least one, that show every value of the column.
int decimals_for(const Table& table, std::size_t column) {
    int decimals = 1;
    for (const auto& row : table.rows) {
        const double* value = std::get_if<double>(&row[column].value);
        while (value && decimals < 6 && round_to(*value, decimals) != *value) ++decimals;
    }
    return decimals;
}

std::size_t header_lines(const Table& table) {
    const auto has_two = [](const Column& column) { return !column.subheader.empty(); };
    return std::any_of(table.columns.begin(), table.columns.end(), has_two) ? 2 : 1;
}

// The header, then the cells, all of one width.
std::vector<std::string> lay_out_column(const Table& table, std::size_t index) {
    const Column& column = table.columns[index];
    const bool numbered = table.columns[0].kind == Column::Kind::position;
    const bool is_position = column.kind == Column::Kind::position;
    const bool numeric = column.kind == Column::Kind::integer || column.kind == Column::Kind::real;
    const int decimals = decimals_for(table, index);

    const std::size_t headers = header_lines(table);
    std::vector<std::string> lines{(numeric && headers == 1 ? " " : "") + column.header, column.subheader};
    lines.resize(headers);
    std::size_t cell_width = 0;
    for (const auto& row : table.rows) {
        const Cell& cell = row[index];
        const double* real = cell.shown.empty() ? std::get_if<double>(&cell.value) : nullptr;
        const std::string text = real ? fmt::format("{:.{}f}", *real, decimals) : printable(text_of(cell));
        lines.push_back((numbered && !is_position ? " " : "") + text);
        cell_width = std::max(cell_width, width_of(lines.back()));
    }
    const std::size_t width = std::max({cell_width, width_of(lines[0]), width_of(column.subheader)});
    for (std::size_t i = 0; i < lines.size(); ++i) {
        if (is_position) {
            lines[i].resize(width, ' ');
        } else {
            lines[i] = centred(i < headers ? lines[i] : right_aligned(lines[i], cell_width), width);
        }
    }
    return lines;
}

}  // namespace

std::size_t Table::place_of(std::string_view key) const {
    const auto is_it = [&](const Column& column) { return column.key == key; };
    return static_cast<std::size_t>(std::find_if(columns.begin(), columns.end(), is_it) - columns.begin());
}

Table Table::without(const std::vector<std::string_view>& keys) const {
    Table rest = *this;
    for (const std::string_view key : keys) {
        const auto index = static_cast<std::ptrdiff_t>(rest.place_of(key));
        rest.columns.erase(rest.columns.begin() + index);
        for (auto& row : rest.rows) row.erase(row.begin() + index);
    }
    return rest;
}

Grid lay_out(const Table& table) {
    std::vector<std::string> lines(header_lines(table) + table.rows.size());
    std::string_view gap;
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
        if (table.columns[index].kind == Column::Kind::hidden) continue;
        const std::vector<std::string> column = lay_out_column(table, index);
        for (std::size_t i = 0; i < lines.size(); ++i) lines[i].append(gap).append(column[i]);
        gap = " ";
    }
    const auto first_row = lines.end() - std::ssize(table.rows);
    Grid grid{{lines.begin(), first_row}, {}};
    std::string dashes;
    for (std::size_t i = 0; i < width_of(lines.front()) / 2; ++i) dashes += "- ";
    auto next_break = table.breaks.begin();
    for (auto row = first_row; row != lines.end(); ++row) {
        for (; next_break != table.breaks.end() && std::cmp_equal(*next_break, row - first_row); ++next_break)
            grid.rows.push_back(dashes);
        grid.rows.push_back(std::move(*row));
    }
    return grid;
}

std::string text_of(const Cell& cell) {
    if (!cell.shown.empty()) return cell.shown;
    if (const auto* text = std::get_if<std::string>(&cell.value)) return *text;
    if (const auto* integer = std::get_if<std::int64_t>(&cell.value)) return fmt::to_string(*integer);
    if (const auto* real = std::get_if<double>(&cell.value)) return fmt::to_string(*real);
    if (const auto* flag = std::get_if<bool>(&cell.value)) return *flag ? "true" : "false";
    return "--";
}

std::size_t width_of(std::string_view text) {
    const auto starts_character = [](char c) { return (static_cast<std::uint8_t>(c) & 0xC0) != 0x80; };
    return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

std::string centred(std::string_view text, std::size_t width) {
    const std::size_t spare = width - std::min(width, width_of(text));
    const std::size_t left = spare / 2 + (spare & width & 1);
    return std::string(left, ' ').append(text).append(spare - left, ' ');
}

std::string right_aligned(std::string_view text, std::size_t width) {
    return std::string(width - std::min(width, width_of(text)), ' ').append(text);
}

}  // namespace sluice
