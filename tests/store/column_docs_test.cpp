#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <cstdlib>
#include <set>

#include "base/file.hpp"
#include "base/output.hpp"
#include "store/schema.hpp"

namespace sluice {
namespace {

std::string reference_row(const ColumnSpec& spec) {
    constexpr std::array type_words{"number", "flag", "percent", "source", "reason", "text", "text"};
    const auto has = [&](ColumnSpec::Use use) { return (spec.use & use) != 0; };
    const char* kept = has(ColumnSpec::scanned)  ? "plain"
                       : has(ColumnSpec::packed) ? "deflated"
                       : has(ColumnSpec::ranged) ? "ranges only"
                                                 : nullptr;
    return fmt::format("| `{}` | {} | {} | {} |\n", spec.name, type_words.at(static_cast<std::size_t>(spec.type)),
                       kept ? fmt::format("`{}`, {}", table_of(spec), kept) : "no", spec.help);
}

std::string reference_tables() {
    const std::string head = "\n\n| Column | Type | In a store | Meaning |\n|---|---|---|---|\n";
    std::array sections{"## Listed by `sluice jobs`" + head, "\n## The rest of the record" + head,
                        "\n## From summaries and telemetry" + head, "\n## Derived for selections and alerts" + head};
    for (std::size_t index = 0; index < column_count; ++index) {
        const ColumnSpec& spec = spec_of({index});
        const std::size_t section = (spec.use & ColumnSpec::listed) != 0       ? 0
                                    : spec.origin == ColumnSpec::Origin::field ? 1
                                    : spec.origin == ColumnSpec::Origin::extra ? 2
                                                                               : 3;
        sections.at(section) += reference_row(spec);
    }
    return sections[0] + sections[1] + sections[2] + sections[3];
}

TEST(Columns, AreInTheManualAsTheTableHasThem) {
    const std::string path = SLUICE_DOCS "/columns.md";
    const std::string page = read_file(path, 1 << 20);
    const std::string expected = page.substr(0, page.find("## Listed by")) + reference_tables();
    if (std::getenv("SLUICE_UPDATE_DOCS")) return replace_file(path, expected);
    EXPECT_EQ(page, expected) << "run unit-tests with SLUICE_UPDATE_DOCS=1 to write the page anew";
}

TEST(Columns, HaveNamesOfTheirOwnInEachTableOfAStore) {
    std::set<std::pair<std::string_view, std::string_view>> names{{jobs_table, input_row_column}};
    for (const Col column : columns_for(ColumnSpec::scanned | ColumnSpec::packed | ColumnSpec::ranged))
        EXPECT_TRUE(names.emplace(table_of(spec_of(column)), spec_of(column).name).second) << spec_of(column).name;
}

}  // namespace
}  // namespace sluice
