#include <fcntl.h>
#include <gmock/gmock.h>

#include <atomic>
#include <filesystem>
#include <numeric>
#include <random>
#include <thread>

#include "collector/scrape.hpp"
#include "support/scratch.hpp"
#include "telemetry/spool/spool_reader.hpp"
#include "telemetry/spool/spool_writer.hpp"

namespace sluice {
namespace {

using testing::HasSubstr;

// Made from its number alone, so that a reader can check every field.
SpoolRecord record_of(std::int64_t number) {
    std::mt19937_64 random{static_cast<std::uint64_t>(number)};
    const auto some = [&] {
        return random() % 4 == 0 ? Maybe{} : Maybe{static_cast<std::int64_t>(random() % 999'999)};
    };
    SpoolRecord record{number, 1, "n1", {}, {}, {}, {}};
    for (auto left = random() % 4; left > 0; --left) {
        record.gpus.push_back({"0.1",  "GPU-a", some(), {"7", "8"}, {{"ml", "shell"}},
                               some(), some(),  some(), some(),     some(),
                               some(), some(),  some(), some(),     some(),
                               some(), some(),  some(), some(),     some(),
                               some()});
        record.cgroups.push_back({"s8FXKTA79XAR00", some(), some(), some(), some(), some(), some(), some(), some()});
        record.ports.push_back({"pf0hpf", CounterKind::representor, some(), some(), some(), 0});
    }
    return record;
}

void append(const std::string& path, std::int64_t first, std::int64_t end, std::uint64_t cap = least_spool_bytes) {
    SpoolWriter writer{path, cap};
    for (std::int64_t number = first; number < end; ++number) {
        ASSERT_TRUE(writer.append(record_of(number)));
        ASSERT_LE(std::filesystem::file_size(path), cap);
    }
}

struct Contents {
    std::vector<std::int64_t> numbers;
    int damaged = 0;
};

Contents contents_of(const std::string& path) {
    Contents contents;
    const auto take = [&](const SpoolRecord& record) {
        EXPECT_TRUE(record == record_of(*record.time_ms));
        contents.numbers.push_back(*record.time_ms);
    };
    read_spool(File::open(path, O_RDONLY), {take, [&](auto, auto) { ++contents.damaged; }});
    return contents;
}

std::vector<std::int64_t> range(std::int64_t first, std::int64_t end) {
    std::vector<std::int64_t> numbers(static_cast<std::size_t>(end - first));
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

TEST(Spool, KeepsTheNewestRecordsOverRestartsAndARaisedCap) {
    const Scratch scratch;
    const std::string path = scratch.path("spool");
    for (std::int64_t first = 0; first < 900; first += 90) {
        append(path, first, first + 90, least_spool_bytes * (first < 450 ? 1 : 2));
        const Contents contents = contents_of(path);
        ASSERT_GE(contents.numbers.size(), first < 800 ? 90 : 200);
        EXPECT_EQ(contents.numbers, range(contents.numbers.front(), first + 90));
        EXPECT_EQ(contents.damaged, 0);
    }
    EXPECT_THAT(error_of([&] { SpoolWriter(path, least_spool_bytes); }), HasSubstr("give --max-size 61K or more"));
}

TEST(Spool, CutAtAnyByteLosesOnlyTheOpenRecord) {
    const Scratch scratch;
    append(scratch.path("spool"), 0, 3);
    const std::size_t whole_bytes = scratch.read("spool").size();
    append(scratch.path("spool"), 3, 4);
    const std::string bytes = scratch.read("spool");
    for (std::size_t size = whole_bytes; size < bytes.size(); ++size) {
        const std::string path = scratch.write("cut", bytes.substr(0, size));
        EXPECT_EQ(contents_of(path).damaged, 0);
        append(path, 3, 6);
        EXPECT_EQ(contents_of(path).numbers, range(0, 6));
        EXPECT_EQ(contents_of(path).damaged, 0);
    }
}

TEST(Spool, AChangedByteIsNoticedAndCostsAtMostItsSegment) {
    const Scratch scratch;
    append(scratch.path("spool"), 0, 60);
    const std::string bytes = scratch.read("spool");
    for (std::size_t at = SpoolLayout::header_bytes; at < 2 * SpoolLayout::least_segment_bytes; at += 37) {
        std::string changed = bytes;
        changed[at] = static_cast<char>(changed[at] ^ 0x10);
        const Contents contents = contents_of(scratch.write("changed", changed));
        const bool in_header = (at - SpoolLayout::header_bytes) % SpoolLayout::least_segment_bytes < 16;
        EXPECT_EQ(contents.damaged, 1) << at;
        EXPECT_GE(contents.numbers.size(), in_header ? 20 : 59) << at;
    }
}

TEST(Spool, IsReadWhileItsSegmentsAreReused) {
    const Scratch scratch;
    const std::string path = scratch.path("spool");
    append(path, 0, 1);
    std::atomic<bool> is_done = false;
    std::thread writer{[&] {
        append(path, 1, 3000);
        is_done = true;
    }};
    do {
        const Contents contents = contents_of(path);
        EXPECT_EQ(contents.damaged, 0);
        EXPECT_TRUE(std::is_sorted(contents.numbers.begin(), contents.numbers.end()));
    } while (!is_done);
    writer.join();
}

TEST(Spool, PassesOverFieldsOfALaterVersionAndRefusesACutEntry) {
    const SpoolRecord record{5, 1, "n1", {}, {{"7", 1, 2, 3, 4, 5}}, {}, {}};
    const std::string bytes = encode_record(record);
    SpoolRecord read;
    EXPECT_TRUE(decode_record("\x7E\x05\x7F\x02xy" + bytes, read) && read == record);
    EXPECT_FALSE(decode_record(bytes.substr(0, bytes.size() - 1), read));
}

TEST(Scrape, GivesEntriesOrAGapHoweverItIsCutOrDamaged) {
    const MetricTable table{{}, "test"};
    const auto scraped = [&](std::string_view text, std::size_t piece) {
        GpusInPercent in_percent;
        Scrape scrape{table, "test", in_percent};
        for (std::size_t at = 0; at < text.size(); at += piece) scrape.take(text.substr(at, piece));
        SpoolRecord record;
        scrape.end(true);
        scrape.add_to(record);
        return record;
    };
    const std::string sound =
        "# HELP x y\r\nDCGM_FI_DEV_GPU_UTIL{gpu=\"0\",m=\"a\\\"}\"} 9.5e1\ncgroup_cpus{jobid=\"7\"} 4\nup 1\n";
    EXPECT_EQ(scraped(sound, 1).gpus.at(0).utilization_ppm, 950'000);
    std::mt19937 random{1};
    for (int round = 0; round < 500; ++round) {
        std::string text = sound;
        text[random() % text.size()] = "\"{}\\, =\n\0e"[random() % 10];
        const SpoolRecord whole = scraped(text, text.size());
        EXPECT_TRUE(whole == scraped(text, 1 + random() % 9)) << text;
        EXPECT_TRUE(whole.gaps.empty() || (whole.gpus.empty() && whole.cgroups.empty())) << text;
    }
}

}  // namespace
}  // namespace sluice
