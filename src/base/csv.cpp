#include "base/csv.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace sluice {
namespace {

// Moves the text after an opening quote into `cell`. False if the quote is never closed.
bool take_quoted(std::string_view& rest, std::string& cell) {
    for (;;) {
        const std::size_t quote = rest.find('"');
        cell.append(rest.substr(0, quote));
        if (quote == std::string_view::npos) return false;
        rest.remove_prefix(quote + 1);
        if (!rest.starts_with('"')) return true;
        cell += '"';
        rest.remove_prefix(1);
    }
}

void skip_spaces(std::string_view& rest, std::string_view delimiter) {
    while (rest.starts_with(' ') && !rest.starts_with(delimiter)) rest.remove_prefix(1);
}

}  // namespace

Quoting split_quoted(std::string_view record, std::string_view delimiter, std::vector<std::string>& cells) {
    // The last record's strings are used again, which saves allocating each cell.
    std::size_t count = 0;
    const auto end_as = [&](Quoting quoting) {
        cells.resize(count);
        return quoting;
    };
    for (;;) {
        if (count == cells.size()) cells.emplace_back();
        std::string& cell = cells[count++];
        cell.clear();
        skip_spaces(record, delimiter);
        if (record.starts_with('"')) {
            record.remove_prefix(1);
            if (!take_quoted(record, cell)) return end_as(Quoting::open);
            skip_spaces(record, delimiter);
        } else {
            const std::size_t length = std::min(record.find(delimiter), record.size());
            cell = trim(record.substr(0, length));
            record.remove_prefix(length);
        }
        if (record.empty()) return end_as(Quoting::closed);
        if (!record.starts_with(delimiter)) return end_as(Quoting::malformed);
        record.remove_prefix(delimiter.size());
    }
}

void append_csv_cell(std::string& line, std::string_view cell, char delimiter) {
    const auto special = [&](char c) { return c == delimiter || c == '"' || c == '\n' || c == '\r'; };
    if (std::none_of(cell.begin(), cell.end(), special)) {
        line.append(cell);
        return;
    }
    line += '"';
    for (const char c : cell) line.append(c == '"' ? 2 : 1, c);
    line += '"';
}

}  // namespace sluice
