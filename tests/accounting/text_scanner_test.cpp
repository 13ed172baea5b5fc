#include "accounting/text/text_scanner.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "accounting/forms.hpp"
#include "accounting/saved_count.hpp"
#include "support/scratch.hpp"

namespace sluice {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Lines = std::vector<std::string>;

// A line for each job, then one for each bad record. The file is read in pieces that end at `cuts`.
Lines scan(const std::string& path, const std::vector<std::uint64_t>& cuts = {}, const LayoutHint& hint = {}) {
    const File file = File::open(path, O_RDONLY);
    const Layout layout = find_layout(file, hint).value();
    const Zone utc;
    Lines lines;
    Faults faults;
    ByteRange owned{0, 0};
    for (std::size_t i = 0; i <= cuts.size(); ++i) {
        const ByteRange range{i == 0 ? 0 : cuts[i - 1], i < cuts.size() ? cuts[i] : end_of_file};
        const ScanResult result = scan_text({file, layout, utc}, range, no_tick, [&](Job& job) {
            lines.push_back(fmt::format("{} {} <{}> {}s {} steps", job.id_text, job.user, job.name,
                                        job.elapsed_s.value_or(-1), job.accounted.steps));
        });
        EXPECT_EQ(result.owned.begin, owned.end);
        owned = result.owned;
        faults.merge(result.rejected);
    }
    for (const Fault& fault : faults.first()) lines.push_back(fmt::format("byte {}: {}", fault.offset, fault.reason));
    return lines;
}

Lines scan_text_of(std::string_view text, const LayoutHint& hint = {}) {
    const Scratch scratch;
    return scan(scratch.write("dump", text), {}, hint);
}

// Jobs with steps, and names that hold the delimiter and line breaks, under any columns.
std::string dump(const Lines& columns, const std::string& delimiter, const std::string& line_end, Lines& expected) {
    const Lines names{"plain", "a" + delimiter + "b" + delimiter + "c", "two\nlines", "x" + delimiter + "y\n\nz", "",
                      "é模"};
    std::string text = join(columns, delimiter) + line_end;
    for (std::size_t job = 0; job < names.size(); ++job) {
        for (std::size_t step = 0; step <= job % 3; ++step) {
            std::map<std::string, std::string> cells{{"JobID", fmt::format("{}_{}{}", 100 + job, job,
                                                                           step == 0   ? ""
                                                                           : step == 1 ? ".batch"
                                                                                       : ".0")},
                                                     {"User", step == 0 ? "user" : ""},
                                                     {"JobName", step == 0 ? names[job] : "step\nname"},
                                                     {"State", "CANCELLED by 7"},
                                                     {"ElapsedRaw", "60"},
                                                     {"Start", "2026-03-10T12:00:00"},
                                                     {"AllocTRES", "cpu=2,mem=1G"},
                                                     {"MaxRSS", "5K"}};
            Lines line;
            for (const std::string& column : columns) line.push_back(cells[column]);
            text += join(line, delimiter) + line_end;
        }
        expected.push_back(fmt::format("{}_{} user <{}> 60s {} steps", 100 + job, job, names[job], job % 3));
    }
    return text;
}

TEST(TextScanner, GivesTheSameJobsForEverySplitOffset) {
    const Scratch scratch;
    for (const char* columns : {"JobID,User,State,ElapsedRaw,Start,AllocTRES,MaxRSS,JobName",
                                "JobID,JobName,User,State,ElapsedRaw,Start,AllocTRES,MaxRSS",
                                "State,ElapsedRaw,JobName,Start,JobID,User,AllocTRES,MaxRSS"}) {
        for (const auto& [delimiter, line_end] : {std::pair{"|", "\n"}, {"|", "|\n"}, {"^|^", "\r\n"}, {",", "\n"}}) {
            Lines expected;
            const std::string text = dump(comma_list(columns), delimiter, line_end, expected);
            const std::string path = scratch.write("dump", text);
            for (std::uint64_t cut = 1; cut < text.size(); ++cut)
                ASSERT_EQ(scan(path, {cut}), expected) << cut << "\n" << text;
        }
    }
}

TEST(TextScanner, ReadsAnyColumnOrderAndDelimiter) {
    std::mt19937 random{6};
    const Scratch scratch;
    for (int round = 0; round < 200; ++round) {
        Lines columns = comma_list("User,ElapsedRaw,Start,AllocTRES,MaxRSS,JobName");
        std::shuffle(columns.begin(), columns.end(), random);
        columns.insert(columns.begin(), {"JobID", "State"});
        const std::string delimiter = Lines{"|", ";", "\t", "\x1f", "☃", "|#", "::"}[random() % 7];
        Lines expected;
        const std::string text = dump(columns, delimiter, "\n", expected);
        ASSERT_EQ(scan(scratch.write("dump", text)), expected) << text;
    }
}

TEST(TextScanner, DamageIsFoundAlikeUnderAnySplit) {
    std::mt19937 random{7};
    const Scratch scratch;
    for (int round = 0; round < 600; ++round) {
        Lines unused;
        std::string text = dump(comma_list(round % 2 == 0 ? "JobID,User,State,ElapsedRaw,Start,JobName"
                                                          : "ElapsedRaw,JobName,State,JobID,User"),
                                "|", "\n", unused);
        const std::size_t data = text.find('\n') + 1;
        for (int edit = 0; edit < 6; ++edit)
            text.replace(data + random() % (text.size() - data), random() % 3, 1, "|\n7\" x"[random() % 6]);
        const std::string path = scratch.write("dump", text);
        const std::uint64_t first = 1 + random() % text.size();
        ASSERT_EQ(scan(path, {first, first + 1 + random() % 50}), scan(path)) << text;
    }
}

TEST(TextScanner, LocatesEachBadRecordAndKeepsItsNeighbours) {
    EXPECT_THAT(
        scan_text_of("JobID|User|ElapsedRaw|State|Start|JobName\n"
                     "1|a|x5|FAILED|1773144000|n\n"
                     "2|b|5|FAILED|1773144000|n\n"
                     "?|c|5|FAILED|1773144000|n\n"
                     "4|d|5|FAILED|10/03-2026 12:00|n\n"
                     "5|e|5|FAILED|1773144000|n6|f|5|FAILED|1773144000|n\n"
                     "7|g|5"),
        ElementsAre("2 b <n> 5s 0 steps", HasSubstr("5 e"), HasSubstr("byte 42: ElapsedRaw is \"x5\""),
                    HasSubstr("byte 95: JobID cannot be \"?\""), HasSubstr("byte 121: Start is \"10/03-2026 12:00\""),
                    HasSubstr("byte 153: a second record"),
                    HasSubstr("byte 204: 3 fields where the columns ask for 6")));
}

// The record moves in memory as it grows, which only the sanitizers would notice.
TEST(TextScanner, ABrokenRecordThatWasRefusedMayGrowFurther) {
    EXPECT_THAT(scan_text_of("JobID|JobName|Start\n1|a\nb|2026-13-45T00:00:00\n" + std::string(200, 'x') + "\n"),
                ElementsAre(HasSubstr("byte 20: Start cannot be")));
}

TEST(TextScanner, ARecordIsReadAlikeAfterOneThatBrokeOff) {
    const std::string header = "JobID|JobName|User|ExitCode\n";
    EXPECT_THAT(scan_text_of(header + "2|a|b|u|?\n"), ElementsAre("2 u <a|b> -1s 0 steps"));
    EXPECT_THAT(scan_text_of(header + "1|cut\n2|a|b|u|?\n"),
                ElementsAre("2 u <a|b> -1s 0 steps", HasSubstr("byte 28: 2 fields")));
}

TEST(TextScanner, NeverGuessesAUserBetweenTwoFreeTexts) {
    EXPECT_THAT(scan_text_of("JobID|JobName|User|Comment\n1|a|b|alice|c\n"),
                ElementsAre(HasSubstr("more than one way")));
}

TEST(TextScanner, SplitsNeighbouringTresListsUnderAComma) {
    EXPECT_THAT(
        scan_text_of(
            "JobID,TRESUsageInTot,TRESUsageInMax,NodeList,JobName\n1,,,n1,x\n1.0,mem=1K,vmem=2K,mem=1K,vmem=2K,n1,y\n"),
        ElementsAre("1  <x> -1s 1 steps"));
}

TEST(TextScanner, ReadsFilesThatWentThroughOtherPrograms) {
    for (const char* text :
         {"\xEF\xBB\xBFJobID|User|ElapsedRaw|JobName\r\n1|a|5|x y\r\n\r\n",
          "$ sacct -o JobID,User\n\njobid|USER|elapsed_raw|Job Name\n1|a|5|x y\n|||\nJobID|User|ElapsedRaw|JobName\n",
          "\"JobID\",\"User\",\"ElapsedRaw\",\"JobName\"\n\"1\",\"a\",\"5\",\"x y\"",
          "JobID; User; ElapsedRaw;JobName\n1; a ; 5.0;x y\n", "1|a|5|x y\nJobID|User|ElapsedRaw|JobName\n"}) {
        EXPECT_THAT(scan_text_of(text), ElementsAre("1 a <x y> 5s 0 steps")) << text;
    }
    EXPECT_THAT(scan_text_of("1☃a☃5☃x y☃\n", {resolve_fields("jobid,user%20,elapsedr,jobn"), "☃"}),
                ElementsAre("1 a <x y> 5s 0 steps"));
}

TEST(TextScanner, NamesTheCauseWhenAFileCannotBeRead) {
    const auto error_for = [](std::string_view text) { return error_of([&] { scan_text_of(text); }); };
    EXPECT_THAT(error_for("1|a|5\n"), HasSubstr("--fields"));
    EXPECT_THAT(error_for("JobID   User\n--------- --\n"), HasSubstr("sacct with -P"));
    EXPECT_THAT(error_for("\x89HDF\r\n\x1A\n"), HasSubstr("give the store's folder to --input"));
    EXPECT_THAT(error_for({"J\0o\0", 4}), HasSubstr("save it as UTF-8"));
    EXPECT_THAT(error_of([] { resolve_fields("JobID,Elpased"); }), HasSubstr("did you mean Elapsed?"));
}

TEST(SavedCount, ReadsWhatHasOneMeaning) {
    for (const char* text :
         {"14407.0", "14407,00", "14,407", "14 407", "14\u00A0407", "14'407", "1.4407E+04", "1,44070e4"})
        EXPECT_EQ(parse_saved_count(text, ","), 14407) << text;
    EXPECT_EQ(parse_saved_count("14.407", ";"), 14407);
    EXPECT_EQ(parse_saved_count("1.014.407", "|"), 1014407);
    EXPECT_EQ(parse_saved_count("8E+00", "|"), 8);
    for (const char* text :
         {"14.407", "1.44E+04", "1.8E+09", "1.5E+00", "14,40", "0,407", "1,014.407", "1E", "E+04", ""})
        EXPECT_FALSE(parse_saved_count(text, ",")) << text;
}

TEST(TextScanner, KeepsAJobWhoseStepsOutlastTheBuffer) {
    std::string text = "JobID|User|MaxRSS|JobName\n1|a||first\n";
    for (int step = 0; step < 100'000; ++step) text += fmt::format("1.{}||1K|s\n", step);
    EXPECT_THAT(scan_text_of(text), ElementsAre("1 a <first> -1s 100000 steps"));
}

}  // namespace
}  // namespace sluice
