#include <fmt/format.h>

#include "base/text.hpp"
#include "report/finding_report.hpp"
#include "report/html.hpp"
#include "report/record_writer.hpp"

namespace sluice {
namespace {

// For all tables together, so that the page can be mailed and opens at once.
constexpr std::size_t most_table_bytes = 4'000'000;
constexpr std::size_t most_table_bytes_beside_views = 1'000'000;
constexpr std::size_t most_rows = 2000;

std::string row_html(const Table& table, const std::vector<Cell>& row) {
    std::string html = "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) {
        if (table.columns[i].kind == Column::Kind::hidden) continue;
        const Value& value = row[i].value;
        const bool is_number = std::holds_alternative<std::int64_t>(value) || std::holds_alternative<double>(value);
        html += html_cell(trim(text_of(row[i])), is_number ? json_of(datum_of(value)) : "");
    }
    return html + "\n";
}

void write_table(const Table& table, std::size_t most_bytes, Output& output) {
    std::vector<std::string> headers;
    for (const Column& column : table.columns) {
        if (column.kind == Column::Kind::hidden) continue;
        headers.emplace_back(trim(std::string{trim(column.header)} + " " + column.subheader));
        if (headers.back().empty()) headers.back() = "#";
    }
    output.write(html_table_start(headers));
    std::size_t shown = 0;
    for (std::size_t bytes = 0; shown < std::min(table.rows.size(), most_rows); ++shown) {
        const std::string html = row_html(table, table.rows[shown]);
        bytes += html.size();
        if (bytes > most_bytes) break;
        output.write(html);
    }
    output.write(html_table_end);
    if (shown < table.rows.size())
        output.write(
            fmt::format("<p class=\"soft\">The first {} of {} rows. <code>--format csv</code> gives all.</p>\n", shown,
                        table.rows.size()));
}

void write_finding(const Finding& finding, std::size_t most_bytes, Output& output) {
    const auto soft = [&](const std::string& text) {
        output.write(fmt::format("<p class=\"soft\">{}</p>\n", html_text(text)));
    };
    output.write(fmt::format("<h2>{}</h2>\n", html_text(finding.title)));
    if (!finding.section.empty())
        soft(fmt::format("{}: cluster {}, partitions {}", finding.section,
                         finding.cluster.empty() ? "all" : finding.cluster, join(finding.partitions, ", ")));
    if (finding.table.rows.empty()) return soft(fmt::format("Empty: {}.", finding.why_empty));
    write_table(finding.table, most_bytes, output);
    for (const std::string& note : finding.notes) soft(note);
}

}  // namespace

void write_page(const std::vector<Finding>& findings, const ReportContext& context, Output& output) {
    output.write(html_page_start("Cluster efficiency"));
    if (context.period) {
        const auto time = [&](std::int64_t epoch) { return context.zone.format(epoch, "%Y-%m-%d %H:%M"); };
        output.write(fmt::format("<p class=\"soft\">{} to {}, by sluice</p>\n", time(context.period->start),
                                 time(context.period->end)));
    }
    if (context.page) {
        if (!context.page->scope.empty()) output.write(fmt::format("<p>{}</p>\n", html_text(context.page->scope)));
        output.write(
            "<div id=\"views\"><noscript>The charts, accounts, users and jobs need JavaScript.</noscript></div>\n");
    }
    const std::size_t most_bytes = context.page ? most_table_bytes_beside_views : most_table_bytes;
    for (const Finding& finding : findings) {
        output.write(fmt::format("<section class=\"report\" data-cluster=\"{}\">", html_text(finding.cluster)));
        write_finding(finding, most_bytes / findings.size(), output);
        output.write("</section>\n");
    }
    if (context.page) output.write(html_views(page_json(*context.page, context.zone)));
    output.write(html_page_end());
}

}  // namespace sluice
