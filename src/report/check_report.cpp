#include "report/check_report.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"
#include "report/record_writer.hpp"

namespace sluice {
namespace {

std::string_view name_of(Check::Status status) {
    constexpr std::array<std::string_view, 4> names{"ok", "skipped", "warning", "failed"};
    return names[static_cast<std::size_t>(status)];
}

void write_check_records(const std::vector<Check>& checks, Format format, Output& output) {
    RecordWriter writer{format, {"check", "status", "message", "remedy"}, output};
    for (const Check& check : checks)
        writer.add(std::array{text_or_null(check.name), Datum{name_of(check.status)}, text_or_null(check.message),
                              text_or_null(check.remedy)});
    writer.finish();
}

void write_rank_records(const std::vector<RankRow>& ranks, Output& output) {
    RecordWriter writer{Format::json,
                        {"rank", "node", "role", "architecture", "mpi_version", "clock_offset_ms", "card", "card_mode"},
                        output};
    for (const RankRow& row : ranks) {
        writer.add(std::array{Datum{row.rank}, text_or_null(row.node), text_or_null(row.role),
                              text_or_null(row.architecture), text_or_null(row.mpi_version), Datum{row.clock_offset_ms},
                              text_or_null(row.card), text_or_null(row.card_mode)});
    }
    writer.finish();
}

void write_rank_table(const std::vector<RankRow>& ranks, Output& output) {
    using enum Column::Kind;
    Table table{{{"", "Rank", integer},
                 {"", "Node"},
                 {"", "Role"},
                 {"", "Architecture"},
                 {"", "MPI"},
                 {"", "Clock(ms)", integer},
                 {"", "Card"},
                 {"", "Mode"}}};
    for (const RankRow& row : ranks) {
        const bool has_card = !row.card.empty();
        table.rows.push_back({{row.rank},
                              {printable(row.node)},
                              {row.role},
                              {row.architecture},
                              {row.mpi_version},
                              {row.clock_offset_ms},
                              {has_card ? row.card : "-"},
                              {!has_card               ? "-"
                               : row.card_mode.empty() ? "unknown"
                                                       : row.card_mode}});
    }
    const Grid grid = lay_out(table);
    output.write("\n" + join(grid.header, "\n") + "\n" + join(grid.rows, "\n") + "\n");
}

}  // namespace

void write_checks(const std::vector<Check>& checks, const std::vector<RankRow>& ranks, Format format, Output& output) {
    if (format == Format::json) {
        output.write("{\"checks\": ");
        write_check_records(checks, format, output);
        output.write(", \"ranks\": ");
        write_rank_records(ranks, output);
        return output.write("}\n");
    }
    if (format != Format::text) return write_check_records(checks, format, output);
    for (const Check& check : checks) {
        const std::string_view status = check.status == Check::Status::failed ? "FAILED" : name_of(check.status);
        output.write(fmt::format("{:<8} {:<11} {}\n", status, check.name, printable(check.message)));
        if (!check.remedy.empty()) output.write(fmt::format("{:<20} -> {}\n", "", printable(check.remedy)));
    }
    if (!ranks.empty()) write_rank_table(ranks, output);
}

}  // namespace sluice
