#include "config/config_file.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/scratch.hpp"

namespace sluice {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr auto options = std::to_array<Option>({{"limit", Option::Type::number},
                                                {"top", Option::Type::count, "15"},
                                                {"show", Option::Type::flag, "false"},
                                                {"cluster"},
                                                {"admins", Option::Type::list, "", "bcc"}});
const std::vector<std::string> stems{"alert"};

std::vector<Section> sections_of(std::string_view yaml) {
    const Scratch scratch;
    return ConfigFile{scratch.write("config.yaml", yaml)}.sections(stems, options);
}

TEST(ConfigFile, ReadsYamlAsJdsDoes) {
    const auto sections = sections_of(
        "%YAML 1.1\n---\nbase: &base {limit: 1_000, top: 3}\nalert-1: {limit: 1}\n"
        "my-alert-2:\n  <<: *base\n  top: 4\n  show: Yes\n  cluster: [della]\n  bcc: c\n  admins: [a, b]\n"
        "alert-1: {limit: 50.0}\n");
    ASSERT_EQ(sections.size(), 2U);
    EXPECT_EQ(sections[0].text("limit"), "50.0");
    EXPECT_EQ(sections[0].number("top"), 15);
    EXPECT_EQ(sections[1].number("limit"), 1000);
    EXPECT_EQ(sections[1].number("top"), 4);
    EXPECT_TRUE(sections[1].flag("show"));
    EXPECT_EQ(sections[1].text("cluster"), "della");
    EXPECT_THAT(sections[1].list("admins"), ElementsAre("c", "a", "b"));
}

TEST(ConfigFile, NamesFileLineAndKeyOfABadValue) {
    for (const char* line :
         {"limit: 15%", "limit:", "limit: -1", "limit: [1, 2]", "limit: nan", "top: 1.5", "show: maybe"}) {
        const std::string key{line, std::string_view{line}.find(':')};
        EXPECT_THAT(error_of([&] { sections_of(std::string{"\nalert-1:\n  "} + line); }),
                    HasSubstr("config.yaml, line 3: alert-1: " + key));
    }
    EXPECT_THAT(error_of([] { sections_of("alert-1:\n  a: [\n"); }), HasSubstr("not valid YAML"));
    EXPECT_THAT(error_of([] { sections_of("a: 1\n---\nb: 2\n"); }), HasSubstr("line 3: a second document"));
    EXPECT_THAT(error_of([] { sections_of("alert-1: &a {<<: *a}"); }), HasSubstr("<< must name maps"));
}

TEST(ConfigFile, OnlyWarnsOfAnUnknownKey) {
    const Scratch scratch;
    ConfigFile config{scratch.write("config.yaml", "alert-1:\n  limt: 5\n")};
    EXPECT_FALSE(config.sections(stems, options)[0].has("limit"));
    EXPECT_THAT(config.warnings(),
                ElementsAre(HasSubstr("line 2: alert-1: limt is unknown and is ignored; did you mean limit?")));
}

}  // namespace
}  // namespace sluice
