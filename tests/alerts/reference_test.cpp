// The manual's tables of keys and tags, against the program's own. Only their last column and the order of their rows
// are written by hand. SLUICE_UPDATE_DOCS=1 writes the rest.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <span>

#include "actions/cancel/cancel_letter.hpp"
#include "alerts/kind.hpp"
#include "base/file.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "config/site_options.hpp"

namespace sluice {
namespace {

constexpr std::string_view key_table_head = "| Key | Default | Meaning |\n|---|---|---|\n";
constexpr std::string_view tag_table_head = "| Tag | Value |\n|---|---|\n";

struct ManualRow {
    std::string name;
    std::string fallback = {};  // empty if the program's table has none
};

// The first name in backquotes, by which a row is known.
std::string_view manual_name(std::string_view row) {
    take_until(row, '`');
    return take_until(row, '`');
}

ManualRow manual_row(const Option& option, bool is_needed_to_mail = false) {
    ManualRow row{fmt::format("`{}`", option.key), std::string{option.fallback.substr(0, option.fallback.find(','))}};
    if (!option.alias.empty()) row.name += fmt::format(" or `{}`", option.alias);
    if (option.is_required || is_needed_to_mail) row.fallback = option.is_required ? "required" : "needed to mail";
    if (!option.unconfigured.empty())
        row.fallback = fmt::format("{}; {} with no configuration", row.fallback.empty() ? "none" : row.fallback,
                                   option.unconfigured);
    if (row.fallback.empty() && option.type == Option::Type::flag) row.fallback = "false";
    return row;
}

std::vector<ManualRow> manual_key_rows(std::span<const Option> options,
                                       const std::vector<std::string_view>& keys_to_mail = {}) {
    std::vector<ManualRow> rows;
    for (const Option& option : options)
        rows.push_back(manual_row(option, std::ranges::count(keys_to_mail, option.key) > 0));
    return rows;
}

std::vector<ManualRow> manual_tag_rows(const AlertKind& kind) {
    std::vector<ManualRow> rows;
    for (const TagGroup& group : kind.tags) {
        if (!group.with_key.empty() && std::ranges::count(kind.options, group.with_key, &Option::key) == 0) continue;
        std::vector<std::string> names = comma_list(group.tags);
        if (group.tags == job_tags.tags) names = {join(names, ">`, `<")};
        for (const std::string& name : names) {
            rows.push_back({fmt::format("`<{}>`", name)});
            if (!group.with_key.empty()) rows.back().name += fmt::format(", with `{}`", group.with_key);
            if (!group.without_key.empty()) rows.back().name += fmt::format(", without `{}`", group.without_key);
        }
    }
    return rows;
}

std::vector<ManualRow> manual_tag_rows(const std::vector<std::string>& names) {
    std::vector<ManualRow> rows;
    rows.reserve(names.size());
    for (const std::string& name : names) rows.push_back({fmt::format("`<{}>`", name)});
    return rows;
}

std::vector<ManualRow> manual_cancel_tag_rows(const AlertKind& kind) {
    Section section = kind.default_section();
    for (const Option& option : kind.options) section.set(option.key, {{"1"}});
    std::vector<std::string> names{"GREETING"};
    for (const auto& [name, value] : cancel_letter(Stage::cancel, {KeptJob{}}, section).tags) names.push_back(name);
    return manual_tag_rows(names);
}

// Where the program's table has no default, the manual may say in words what applies, but may give no bare value.
std::string manual_line(const ManualRow& row, std::string_view written, bool has_default) {
    std::vector<std::string_view> cells;
    split(written, "|", cells);
    cells.resize(4);
    const std::string_view meaning = trim(cells[has_default ? 3 : 2]);
    EXPECT_FALSE(meaning.empty()) << "the manual does not say what " << row.name << " means";
    if (!has_default) return fmt::format("| {} | {} |\n", row.name, meaning);
    const std::string_view words = trim(cells[2]);
    const std::string_view otherwise = contains(words, " ") && !contains(words, ";") ? words : "none";
    return fmt::format("| {} | {} | {} |\n", row.name, row.fallback.empty() ? otherwise : row.fallback, meaning);
}

// Makes the table whose rows start at `begin` agree with `rows`, and gives those that it lacks.
std::vector<ManualRow> mend_manual_table(std::string& page, std::size_t begin, std::vector<ManualRow> rows,
                                         bool has_default) {
    std::string_view rest = std::string_view{page}.substr(begin);
    std::string table;
    while (rest.starts_with("|")) {
        const std::string_view written = take_line(rest);
        const auto row = std::ranges::find_if(
            rows, [&](const ManualRow& each) { return manual_name(each.name) == manual_name(written); });
        if (row == rows.end()) continue;
        table += manual_line(*row, written, has_default);
        rows.erase(row);
    }
    page.replace(begin, page.size() - rest.size() - begin, table);
    return rows;
}

class Manual : public testing::Test {
protected:
    void SetUp() override {
        for (const auto& file : std::filesystem::directory_iterator{SLUICE_DOCS}) {
            if (file.path().extension() == ".md") pages_[file.path().stem()] = read_file(file.path(), 1 << 20);
        }
        written_ = pages_;
    }

    void TearDown() override {
        for (const auto& [name, page] : pages_) {
            if (page != written_[name] && std::getenv("SLUICE_UPDATE_DOCS")) {
                replace_file(SLUICE_DOCS "/" + name + ".md", page);
            } else {
                EXPECT_EQ(written_[name], page) << "run unit-tests with SLUICE_UPDATE_DOCS=1 to mend " << name << ".md";
            }
        }
    }

    // Below that heading, on one of the pages about alerts, the table with that head must have just these rows.
    void expect_table(const std::string& heading, std::string_view head, const std::vector<ManualRow>& rows) {
        for (auto& [name, page] : pages_) {
            const std::size_t part = page.find("\n## " + heading + "\n");
            if (part == std::string::npos || (!name.starts_with("alerts") && name != "cancelling")) continue;
            const std::size_t table = page.find(head, part);
            ASSERT_LT(table, page.find("\n## ", part + 1)) << heading << " lacks the table " << head;
            for (const ManualRow& row : mend_manual_table(page, table + head.size(), rows, head == key_table_head))
                page.insert(table + head.size(), manual_line(row, "", head == key_table_head));
            return;
        }
        ADD_FAILURE() << "no page has the heading " << heading;
    }

    std::map<std::string, std::string> pages_;

private:
    std::map<std::string, std::string> written_;
};

TEST_F(Manual, HasEachAlertsKeysAndTags) {
    for (const AlertKind& kind : alert_kinds()) {
        if (kind.is_older_spelling() || kind.is_overview()) continue;
        const std::string heading = kind.cancels ? "Keys and tags" : "`--" + kind.flag + "`";
        expect_table(heading, key_table_head, manual_key_rows(kind.options, kind.keys_to_mail));
        expect_table(heading, tag_table_head, kind.cancels ? manual_cancel_tag_rows(kind) : manual_tag_rows(kind));
    }
}

TEST_F(Manual, HasTheKeysAndTagsThatAlertsShare) {
    expect_table("Keys of every section", key_table_head, manual_key_rows(common_options));
    // An overview has no tags of its own.
    std::vector<std::string> tags = AlertSection{"usage-overview", {}}.tags();
    tags.emplace_back("GREETING");
    expect_table("Tags of every letter", tag_table_head, manual_tag_rows(tags));
    expect_table("Tags about jobs", tag_table_head, manual_tag_rows(comma_list(job_tags.tags)));
}

// The pages on sources and outputs have tables of other forms, so there only the default is looked for.
bool has_manual_row(std::string_view page, const Option& option) {
    const std::string fallback{option.fallback.substr(0, option.fallback.find(','))};
    while (!page.empty()) {
        const std::string_view row = take_line(page);
        if (!row.starts_with("| `") || !contains(row.substr(0, row.find(" | ")), fmt::format("`{}`", option.key)))
            continue;
        if (fallback.empty() || contains(row, "| " + fallback + " |") || contains(row, "| `" + fallback + "` |"))
            return true;
    }
    return false;
}

TEST_F(Manual, HasTheTopLevelKeysWithTheirDefaults) {
    for (const char* name : {"configuration", "mail", "letters"}) {
        std::string& page = pages_.at(name);
        for (auto at = page.find(key_table_head); at != std::string::npos; at = page.find(key_table_head, at + 1))
            mend_manual_table(page, at + key_table_head.size(), manual_key_rows(site_options), true);
    }
    for (const Option& option : site_options) {
        EXPECT_TRUE(std::ranges::any_of(pages_, [&](const auto& page) { return has_manual_row(page.second, option); }))
            << option.key << " has no row with its default";
    }
}

}  // namespace
}  // namespace sluice
