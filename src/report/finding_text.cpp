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
        if (column.kind != Column::Kind::hidden && column.key != "rank") names.push_back(column.header);
    }
    const std::string header = join(names, "  ");
    return {{header}, {centred("no entries", width_of(header))}};
}

std::string footer(const Finding& finding, const ReportContext& context) {
    constexpr std::size_t longest = 67;
    std::string partitions = join(finding.partitions, ", ");
    if (partitions.size() > longest) partitions = partitions.substr(0, longest) + "+";
    std::string text = fmt::format("   Cluster: {}\nPartitions: {}\n",
                                   finding.cluster.empty() ? "all" : printable(finding.cluster), printable(partitions));
    if (context.period) {
        constexpr const char* pattern = "%a %b %d, %Y at %I:%M %p";
        text += fmt::format("     Start: {}\n       End: {}\n", context.zone.format(context.period->start, pattern),
                            context.zone.format(context.period->end, pattern));
    }
    for (const std::string& note : finding.notes) text += fmt::format("      Note: {}\n", printable(note));
    return text;
}

}  // namespace

std::string framed_text(const Finding& finding, const ReportContext& context) {
    if (finding.table.rows.empty() && !context.show_empty) return "";
    const Grid grid = finding.table.rows.empty() ? empty_grid(finding.table) : lay_out(finding.table);
    const std::string title = printable(finding.title);
    const std::size_t width = std::max(width_of(title), width_of(grid.header.front()));
    const std::string rule(width, '-');
    return fmt::format("\n\n\n{0}\n{1}\n{2}\n{1}\n{3}\n{1}\n{4}", centred(title, width), rule, join(grid.header, "\n"),
                       join(grid.rows, "\n"), footer(finding, context));
}

}  // namespace sluice
