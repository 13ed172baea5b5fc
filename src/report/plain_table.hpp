// Tables as aligned text without a frame. On a terminal they fit its width: long names are cut, and then columns are
// left out, with a line that says so. Anywhere else they are whole.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "report/finding_report.hpp"
#include "report/terminal.hpp"

namespace sluice {

struct PlainColumn {
    std::string header;
    bool is_figure = false;  // it is aligned to the right, and never cut
    int drop_order = 0;      // 0: never left out; else the highest goes first, and of equals the last
    std::string upper_header = {};
    bool may_be_cut = !is_figure;
};

// Its texts must be printable.
struct PlainLine {
    std::vector<std::string> cells;
    double bar = -1;  // the share of a full one, if it has one
    bool is_total = false;
};

// Visits all items, each time it is called.
template <class Item>
using Rows = std::function<void(const std::function<void(const Item&)>&)>;

inline std::string_view without_padding(std::string_view line) {
    return line.substr(0, line.find_last_not_of(' ') + 1);
}

// It goes through the lines twice, for the widths first.
void write_aligned(const std::vector<PlainColumn>& columns, const Rows<PlainLine>& lines, const Terminal& terminal,
                   Output& output);

// With its total, and on a terminal its bars.
void write_plain_table(const Table& table, const Terminal& terminal, Output& output);

// Such as "from 2026-03-03 12:00 to 2026-03-10 12:00"; empty without a period.
std::string period_text(const ReportContext& context);

// Each with its title and notes.
void write_plain_findings(const std::vector<Finding>& findings, const ReportContext& context, const Terminal& terminal,
                          Output& output);

// Its rows alone, for programs.
void write_table_records(const Table& table, Format format, Output& output);

}  // namespace sluice
