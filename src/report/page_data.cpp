#include "report/page_data.hpp"

#include <fmt/format.h>

#include <array>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "report/record_writer.hpp"

namespace sluice {
namespace {

// With the reports' tables, these keep the page under 5 MB.
constexpr auto most_bytes_by_table = std::to_array<std::pair<std::string_view, std::size_t>>({
    {"clusters", 20'000},
    {"periods", 200'000},
    {"partitions", 50'000},
    {"models", 20'000},
    {"accounts", 200'000},
    {"users", 800'000},
    {"members", 800'000},
    {"jobs", 1'400'000},
    {"hardware", 30'000},
    {"capacity", 200'000},
});

std::string script_string(std::string_view text) {
    std::string safe;
    for (const char c : json_of(Datum{printable(text)})) {
        if (c == '<') {
            safe += "\\u003c";
        } else {
            safe += c;
        }
    }
    return safe;
}

std::string script_value(const Value& value, std::string_view key) {
    if (const auto* text = std::get_if<std::string>(&value)) return script_string(*text);
    if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "1" : "0";
    const auto* real = std::get_if<double>(&value);
    if (!real) return json_of(datum_of(value));
    // The script multiplies hours by their coverage.
    std::string digits = fmt::format("{:.{}f}", *real, key.ends_with("coverage_pct") ? 8 : *real < 1 ? 4 : 2);
    digits.erase(digits.find_last_not_of('0') + 1);
    if (digits.back() == '.') digits.pop_back();
    return digits;
}

std::string script_table(const Table& table, std::size_t most_bytes) {
    const std::string keys = json_array(table.columns, [](const Column& column) { return script_string(column.key); });
    std::string rows;
    std::size_t kept = 0;
    for (const std::vector<Cell>& row : table.rows) {
        std::string line = kept == 0 ? "\n[" : ",\n[";
        for (std::size_t i = 0; i < row.size(); ++i)
            line += script_value(row[i].value, table.columns[i].key) + (i + 1 < row.size() ? "," : "]");
        if (rows.size() + line.size() > most_bytes) break;
        rows += line;
        ++kept;
    }
    return fmt::format(R"({{"keys":{},"cut":{},"rows":[{}]}})", keys, table.rows.size() - kept, rows);
}

}  // namespace

std::string page_json(const PageData& page, const Zone& zone) {
    std::vector<std::string> tables;
    for (const auto& [name, most_bytes] : most_bytes_by_table) {
        const auto table = page.tables.find(std::string{name});
        tables.push_back(fmt::format("\n\"{}\":{}", name,
                                     script_table(table == page.tables.end() ? Table{} : table->second, most_bytes)));
    }
    // On the site's clock, so that the reader's own zone plays no part.
    const std::string span =
        page.span ? fmt::format("[{},{}]", zone.to_wall(page.span->start), zone.to_wall(page.span->end)) : "null";
    return fmt::format(R"({{"span":{},"unit":"{}","why_no_capacity":{},"notes":{},"tables":{{{}}}}})", span,
                       page.period_unit, script_string(page.why_no_capacity), json_array(page.notes, script_string),
                       join(tables, ","));
}

}  // namespace sluice
