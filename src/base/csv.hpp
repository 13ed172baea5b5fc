// Cells with RFC 4180 quoting, under any delimiter.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice {

enum class Quoting { closed, open, malformed };

// Splits one record and removes its quotes. `open` means that the last cell goes on in the next line.
Quoting split_quoted(std::string_view record, std::string_view delimiter, std::vector<std::string>& cells);

// Appends one cell, in quotes only where it needs them.
void append_csv_cell(std::string& line, std::string_view cell, char delimiter = ',');

}  // namespace sluice
