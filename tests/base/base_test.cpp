#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "base/csv.hpp"
#include "base/external_sort.hpp"
#include "base/line_blocks.hpp"
#include "base/output.hpp"
#include "base/time_reader.hpp"
#include "support/scratch.hpp"

namespace sluice {
namespace {

using testing::HasSubstr;

TEST(TimeReader, ReadsEverySpellingOfOneMoment) {
    const Zone berlin = Zone::named("Europe/Berlin");
    TimeReader times{berlin};
    for (const char* text : {"1773144000", "1773144000000", "1773144000.0", "2026-03-10T13:00:00", "2026-03-10 13:00",
                             "2026/03/10 13:00:00.434", "2026-3-10 13:00:00", "2026-03-10T12:00:00Z",
                             "2026-03-10T07:00:00-0500", "2026-03-10T17:30:00+05:30", "2026-03-10 1:00 PM",
                             "10 Mar 2026 13:00", "10-MAR-26 13:00:00", "March 10, 2026, 1:00:00 pm"}) {
        EXPECT_EQ(*times.seconds(text), 1773144000) << text;
    }
}

TEST(TimeReader, RefusesWhatIsAmbiguousOrImpossible) {
    const Zone utc;
    TimeReader times{utc};
    for (const char* text :
         {"", "03/10/2026 12:00:00", "10.03.2026", "2026-02-30T00:00:00", "2026-03-10T24:00:00", "20260310", "46091.5",
          "1.77E+09", "177314400x", "2026-03-10T13:00:00 PM", "31 Feb 2026", "10 Ma 2026", "20260310120000"}) {
        EXPECT_FALSE(times.seconds(text)) << text;
    }
}

TEST(TimeReader, ReadsEachDayOfTenYearsInEitherOrder) {
    const Zone utc;
    TimeReader day_first{utc, DateOrder::day_first, nullptr};
    TimeReader month_first{utc, DateOrder::month_first, nullptr};
    for (std::int64_t time = 1'600'000'020; time < 1'915'000'000; time += day_s + 420) {
        for (const char* form : {"%d/%m/%Y %H:%M", "%d.%m.%y %H:%M:%S", "%d-%m-%Y %I:%M %p", "%d %B %Y %H:%M"})
            ASSERT_EQ(day_first.seconds(utc.format(time, form)), time) << utc.format(time, form);
        for (const char* form : {"%m/%d/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%b %d, %Y %H:%M"})
            ASSERT_EQ(month_first.seconds(utc.format(time, form)), time) << utc.format(time, form);
    }
}

TEST(TimeReader, InvertsTheZoneThroughTwoYearsOfClockChanges) {
    for (const char* name : {"America/New_York", "Australia/Lord_Howe", "America/Santiago", "Asia/Kolkata"}) {
        const Zone zone = Zone::named(name);
        TimeReader times{zone};
        for (std::int64_t epoch = 1735689600; epoch < 1798761600; epoch += 1777) {
            ASSERT_EQ(*times.milliseconds(zone.iso(epoch), (epoch - 30) * 1000), epoch * 1000)
                << name << " " << zone.iso(epoch);
        }
    }
}

TEST(Zone, AddsDaysOnTheWallClock) {
    const Zone zone = Zone::named("America/New_York");
    EXPECT_EQ(zone.iso(1773144000), "2026-03-10T08:00:00");
    EXPECT_EQ(1773144000 - zone.add_days(1773144000, -7), 7 * day_s - hour_s);
    EXPECT_THAT(error_of([] { Zone::named("Mars/Olympus"); }), HasSubstr("unknown time zone"));
}

TEST(Csv, ReadsBackWhatItWrote) {
    std::mt19937 random{1};
    for (int round = 0; round < 2000; ++round) {
        std::vector<std::string> cells(1 + random() % 5);
        std::string line;
        for (std::string& cell : cells) {
            for (auto size = random() % 6; size > 0; --size) cell += "a,\"\n;"[random() % 5];
            if (&cell != &cells.front()) line += ',';
            append_csv_cell(line, cell);
        }
        std::vector<std::string> read;
        ASSERT_EQ(split_quoted(line, ",", read), Quoting::closed);
        ASSERT_EQ(read, cells);
    }
}

TEST(Text, ShowsControlCharactersAndSuggestsNearNames) {
    EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9bé"), "a\\x1b[2J\\x0a\\x9bé");
    EXPECT_EQ(suggestion("eff_thresh_pct", {"eff_target_pct", "eff_thres_pct"}), "; did you mean eff_thres_pct?");
    EXPECT_EQ(suggestion("colour", {"eff_target_pct"}), "");
}

TEST(ExternalSort, SortsAcrossManyRunsAndCanBeReadTwice) {
    std::mt19937 random{2};
    ExternalSort spool{500};
    std::vector<std::string> records(3000);
    for (std::string& record : records) {
        record.resize(random() % 100 == 0 ? 40'000 : random() % 20);
        for (char& c : record) c = static_cast<char>(random());
        spool.add(record);
    }
    std::sort(records.begin(), records.end());
    for (int pass = 0; pass < 2; ++pass) {
        std::vector<std::string> read;
        spool.for_each([&](std::string_view record) { read.emplace_back(record); });
        ASSERT_TRUE(read == records);
    }
}

TEST(LineBlocks, GivesWholeLinesAndRefusesAnEndlessOne) {
    const Scratch scratch;
    const auto read_all = [&](const std::string& content) {
        const File file = File::open(scratch.write("text", content), O_RDONLY);
        LineBlocks blocks{file, 0, no_tick};
        std::string all;
        for (auto block = blocks.next(); !block.empty(); block = blocks.next()) {
            EXPECT_EQ(block.back(), '\n');
            EXPECT_EQ(blocks.offset_of(block.data()), all.size());
            all += block;
        }
        return all;
    };
    for (const std::size_t size : {(1U << 18) - 1, 1U << 18, 1U << 20}) {
        const std::string text = std::string(size, 'a') + "\nb\n" + std::string(size, 'c');
        EXPECT_TRUE(read_all(text) == text + "\n");
    }
    EXPECT_THAT(error_of([&] { read_all("a\n" + std::string(max_line_bytes, 'b')); }),
                HasSubstr("byte 2: a line is longer"));
}

TEST(Output, LeavesTheOldFileUnlessCommitted) {
    const Scratch scratch;
    const std::string path = scratch.write("report", "old");
    Output{path}.write(std::string(1 << 20, 'x'));
    EXPECT_EQ(scratch.read("report"), "old");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator{scratch.path("")}, {}), 1);
    Output output{path};
    output.write("new");
    output.commit();
    EXPECT_EQ(scratch.read("report"), "new");
}

}  // namespace
}  // namespace sluice
