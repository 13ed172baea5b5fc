// A table for both people and programs, and its layout in Job Defense Shield's style.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace sluice {

// The empty state is unknown.
using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

struct Cell {
    Value value;
    std::string shown = {};  // what people see, if not the value itself
};

struct Column {
    enum class Kind { text, integer, real, position, hidden };  // a hidden column is for programs only

    std::string key;  // in JSON and CSV
    std::string header = {};
    Kind kind = Kind::text;
    std::string subheader = {};  // if any column has one, the header has two lines
};

struct Table {
    std::vector<Column> columns;
    std::vector<std::vector<Cell>> rows = {};
    std::vector<std::size_t> breaks = {};  // the rows that have a dashed line above them
    // For a plain table in text alone.
    std::vector<Cell> total = {};
    std::string bar_key = {};  // the column that a terminal also shows as bars

    // The number of columns if none has this key.
    std::size_t place_of(std::string_view key) const;
    Table without(const std::vector<std::string_view>& keys) const;
};

// Lines of equal width.
struct Grid {
    std::vector<std::string> header;
    std::vector<std::string> rows;
};

Grid lay_out(const Table& table);

// As people see it, except that a real number has all the digits it needs.
std::string text_of(const Cell& cell);

// In characters rather than bytes.
std::size_t width_of(std::string_view text);
std::string centred(std::string_view text, std::size_t width);
std::string right_aligned(std::string_view text, std::size_t width);

}  // namespace sluice
