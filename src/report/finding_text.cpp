#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/finding_report.hpp"

namespace sluice {
namespace {

// Headers alone, and without the rank.
Grid empty_grid(const Table& table) {
    std::vector<std::string> names;
    for (const Column& column : table.columns) {
        if (column.kind == Column::Kind::hidden || column.key == "rank") continue;
        names.push_back(std::string{trim(column.header)} + (column.subheader.empty() ? "" : " " + column.subheader));
    }
    const std::string header = join(names, "  ");
    return {{header}, {centred("no entries", width_of(header))}};
}

std::string place_lines(const Finding& finding) {
    constexpr std::size_t longest = 67;
    std::string partitions = join(finding.partitions, ", ");
    if (partitions.size() > longest) partitions = std::string{first_characters(partitions, longest)} + "+";
    return fmt::format("   Cluster: {}\nPartitions: {}\n", finding.cluster.empty() ? "all" : printable(finding.cluster),
                       printable(partitions));
}

std::string period_lines(const ReportContext& context) {
    constexpr const char* pattern = "%a %b %d, %Y at %I:%M %p";
    if (!context.period) return "";
    return fmt::format("     Start: {}\n       End: {}\n", context.zone.format(context.period->start, pattern),
                       context.zone.format(context.period->end, pattern));
}

std::string frame(const Finding& finding) {
    const Grid grid = finding.table.rows.empty() ? empty_grid(finding.table) : lay_out(finding.table);
    const std::string title = printable(finding.title);
    const std::size_t width = std::max(width_of(title), width_of(grid.header.front()));
    return fmt::format("\n\n\n{0}\n{1}\n{2}\n{1}\n{3}\n{1}\n", centred(title, width), std::string(width, '-'),
                       join(grid.header, "\n"), join(grid.rows, "\n"));
}

}  // namespace

std::string framed_text(const std::vector<const Finding*>& findings, const ReportContext& context) {
    std::string text;
    for (auto next = findings.begin(); next != findings.end();) {
        const Finding& finding = **next++;
        if (finding.table.rows.empty() && !context.show_empty && !finding.is_overview) continue;
        text += frame(finding) + (finding.is_overview ? "" : place_lines(finding));
        // An overview of two tables has the period once.
        if (!finding.is_overview || next == findings.end() || (*next)->alert != finding.alert)
            text += period_lines(context);
        if (!finding.filters.empty()) text += fmt::format("   Filters: {}\n", printable(finding.filters));
        for (const std::string& note : finding.notes) text += fmt::format("      Note: {}\n", printable(note));
    }
    return text;
}

}  // namespace sluice
