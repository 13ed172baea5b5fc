// The manual's tables of keys, against the option tables.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "alerts/kind.hpp"
#include "base/file.hpp"
#include "config/site_options.hpp"

namespace sluice {
namespace {

using testing::HasSubstr;

std::string page(const std::string& name) {
    return read_file(SLUICE_DOCS "/" + name + ".md", 1 << 20);
}

// From the heading that holds `title` to the next one.
std::string part_of(const std::string& text, const std::string& title) {
    std::vector<std::string_view> parts;
    split(text, "\n## ", parts);
    for (const std::string_view part : parts) {
        if (contains(part.substr(0, part.find('\n')), title)) return std::string{part};
    }
    return "";
}

void expect_row(std::string_view text, const Option& option) {
    const std::string whole{text};
    while (!text.empty()) {
        std::string_view row = take_line(text);
        if (!row.starts_with("| `") || !contains(row.substr(0, row.find(" | ")), fmt::format("`{}`", option.key)))
            continue;
        std::string expected{option.fallback.substr(0, option.fallback.find(','))};
        if (!option.unconfigured.empty())
            expected = fmt::format("{} ({})", option.is_required ? "required" : "off", option.unconfigured);
        // The two alerts on efficiency share a table.
        if (option.key == "eff_thres_pct") {
            EXPECT_TRUE(contains(row, fmt::format("{} for ", option.unconfigured))) << row;
            return;
        }
        if (!expected.empty()) {
            EXPECT_TRUE(contains(row, "| " + expected + " |") || contains(row, "| `" + expected + "` |"))
                << row << " lacks " << expected;
        }
        return;
    }
    ADD_FAILURE() << option.key << " has no row in " << whole.substr(0, 60);
}

TEST(Manual, HasEachAlertsKeysWithTheirDefaults) {
    for (const AlertKind& kind : alert_kinds()) {
        if (kind.flag != kind.stems.front()) continue;
        const std::string text =
            kind.cancels ? page("cancelling")
                         : part_of(page("alerts") + page("gpu-alerts") + page("diagnoses"), "`--" + kind.flag + "`");
        for (const Option& option : kind.options) {
            expect_row(text, option);
            EXPECT_THAT(page("alerts") + text, HasSubstr(std::string{option.alias}));
        }
    }
    for (const Option& option : common_options) expect_row(part_of(page("alerts"), "every section"), option);
}

TEST(Manual, HasTheTopLevelKeysWithTheirDefaults) {
    const std::string text = page("configuration") + page("mail") + page("sources") + page("telemetry") +
                             page("letters") + page("outputs") + page("prometheus");
    for (const Option& option : site_options) expect_row(text, option);
}

}  // namespace
}  // namespace sluice
