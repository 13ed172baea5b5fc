#include "model/table.hpp"

#include <fmt/format.h>

#include <algorithm>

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

// The header, then the cells, all of one width.
std::vector<std::string> lay_out_column(const Table& table, std::size_t index) {
    const Column& column = table.columns[index];
    const bool numbered = table.columns[0].kind == Column::Kind::position;
    const bool is_position = column.kind == Column::Kind::position;
    const bool numeric = column.kind == Column::Kind::integer || column.kind == Column::Kind::real;
    const int decimals = decimals_for(table, index);

    std::vector<std::string> lines{(numeric ? " " : "") + column.header};
    std::size_t cell_width = 0;
    for (const auto& row : table.rows) {
        const Cell& cell = row[index];
        const double* real = cell.shown.empty() ? std::get_if<double>(&cell.value) : nullptr;
        const std::string text = real ? fmt::format("{:.{}f}", *real, decimals) : printable(text_of(cell));
        lines.push_back((numbered && !is_position ? " " : "") + text);
        cell_width = std::max(cell_width, width_of(lines.back()));
    }
    const std::size_t width = std::max(cell_width, width_of(lines[0]));
    for (std::size_t i = 0; i < lines.size(); ++i) {
        if (is_position) {
            lines[i].resize(width, ' ');
        } else {
            lines[i] = centred(i == 0 ? lines[i] : right_aligned(lines[i], cell_width), width);
        }
    }
    return lines;
}

}  // namespace

std::size_t Table::place_of(std::string_view key) const {
    const auto is_it = [&](const Column& column) { return column.key == key; };
    return static_cast<std::size_t>(std::find_if(columns.begin(), columns.end(), is_it) - columns.begin());
}

void Table::remove(std::string_view key) {
    const auto index = static_cast<std::ptrdiff_t>(place_of(key));
    columns.erase(columns.begin() + index);
    for (auto& row : rows) row.erase(row.begin() + index);
}

Grid lay_out(const Table& table) {
    std::vector<std::string> lines(table.rows.size() + 1);
    std::string_view gap;
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
        if (table.columns[index].kind == Column::Kind::hidden) continue;
        const std::vector<std::string> column = lay_out_column(table, index);
        for (std::size_t i = 0; i < lines.size(); ++i) lines[i].append(gap).append(column[i]);
        gap = " ";
    }
    return {{lines.front()}, {lines.begin() + 1, lines.end()}};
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
