// Each quick way through accounting text gives what the general way gives, or declines.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "accounting/allocation_cache.hpp"
#include "accounting/text/line_index.hpp"
#include "accounting/usual_values.hpp"
#include "base/swar.hpp"
#include "base/time_reader.hpp"
#include "model/tres.hpp"
#include "support/mutation.hpp"

namespace sluice {
namespace {

TEST(QuickPaths, IndexALineAsALoopOverItsBytesDoes) {
    std::mt19937 random{7};
    for (int round = 0; round < 5000; ++round) {
        std::string line(random() % 400, 'x');
        for (auto marks = line.empty() ? 0 : random() % 90; marks > 0; --marks)
            line[random() % line.size()] = "||||\xFF#\" "[random() % (round % 2 == 0 ? 6 : 8)];
        std::vector<std::uint32_t> expected;
        for (std::uint32_t at = 0; at < line.size(); ++at) {
            if (line[at] == '|') expected.push_back(at);
        }
        std::vector<std::uint32_t> positions(expected.size() + spare_positions);
        const LineIndex index =
            index_line((line + "\n" + std::string(32, ' ') + std::string(32, '|')).data(), '|', positions);
        positions.resize(index.marks);
        ASSERT_EQ(index.length, line.size());
        ASSERT_EQ(positions, expected);
        ASSERT_EQ(index.has_low_byte, line.find_first_of("\" ") != std::string::npos);
        for (const char* padding : {"| ", " |", "|\"", "\"|"})
            ASSERT_TRUE(index.may_be_padded || !contains("|" + line + "|", padding)) << line;
    }
}

TEST(QuickPaths, ReadDigitsAsTheLoopDoes) {
    std::mt19937 random{8};
    for (int round = 0; round < 20'000; ++round) {
        const std::string text =
            mutated(fmt::to_string(random() >> random() % 32) + "||||||||||", "/:0\xB0\xFF", random);
        std::string_view rest = std::string_view{text}.substr(0, 7);
        const Maybe expected = take_digits(rest);
        const DigitRun digits{text.data()};
        ASSERT_EQ(digits.length(), 7 - rest.size()) << text;
        ASSERT_EQ(digits.length() > 0 ? digits.value() : Maybe{}, expected) << text;
    }
}

// Damages the usual spellings, and counts how often `agrees` says that the quick reader took one. What follows the
// cell is chosen to look like more of it.
template <class Agrees>
int count_taken(const std::vector<std::string>& usual, std::string_view alphabet, Agrees agrees) {
    const std::array after{"", "|", "7|", "K|", ".batch|", ":00:00|", ".50G|", ",pages=1,vmem=2K|", ",mem=1K|"};
    std::mt19937 random{11};
    int taken = 0;
    for (int round = 0; round < 60'000 && !testing::Test::HasFailure(); ++round) {
        const std::string text = mutated(usual[random() % usual.size()], alphabet, random);
        const std::size_t length = random() % 8 == 0 ? random() % (text.size() + 1) : text.size();
        const std::string line = text + after[random() % after.size()] + "\n" + std::string(16, '1');
        taken += agrees(std::string_view{line.data(), length}) ? 1 : 0;
    }
    return taken;
}

template <class Quick, class General>
auto same_value(Quick quick, General general) {
    return [=](std::string_view text) {
        const Maybe value = quick(text);
        EXPECT_TRUE(!value || value == general(text)) << text;
        return value.has_value();
    };
}

TEST(QuickPaths, ReadANumberAsTheGeneralParserDoes) {
    const auto agrees = same_value(usual_number, parse_digits);
    EXPECT_GT(count_taken({"707", "6884898", "67043328", "12345678901234"}, "09.K-", agrees), 20'000);
}

TEST(QuickPaths, ReadADurationAsTheGeneralParserDoes) {
    const auto agrees = same_value(usual_duration_ms, parse_duration_ms);
    EXPECT_GT(count_taken({"03:07:44", "99:59:59", "58:57.599", "12-04:26:37"}, "05679:.,-", agrees), 20'000);
}

TEST(QuickPaths, ReadASizeAsTheGeneralParserDoes) {
    const auto agrees = same_value(usual_size_bytes, [](auto text) { return parse_size_bytes(text, 1); });
    const std::vector<std::string> usual{"362488K", "1703973120K", "10.57M", "1048575.99T", "0.00G", "000"};
    EXPECT_GT(count_taken(usual, "0169.,KMGTPk", agrees), 20'000);
}

TEST(QuickPaths, ReadAJobIdAsTheGeneralParserDoes) {
    const auto parts = [](const JobId& id) {
        return std::tuple{id.number, id.index, id.kind, id.is_step, id.step_number};
    };
    const auto agrees = [&](std::string_view text) {
        JobId quick;
        if (!read_usual_job_id(text, quick)) return false;
        const auto general = parse_job_id(text);
        EXPECT_TRUE(general && parts(quick) == parts(*general)) << text;
        return true;
    };
    const std::vector<std::string> usual{"6884898", "67043328.batch", "15_3.extern", "16+1.12", "700.0", "9_1000"};
    EXPECT_GT(count_taken(usual, "019._+[b", agrees), 20'000);
}

TEST(QuickPaths, ReadAStepsUseAsTheGeneralParserDoes) {
    const auto figures = [](const StepUse& use) {
        return std::tuple{use.cpu_ms, use.memory_bytes, use.gpu_memory_bytes, use.gpu_peak_ppm};
    };
    const auto agrees = [&](std::string_view text) {
        StepUse quick;
        if (!read_usual_step_use(text, quick)) return false;
        const auto general = parse_step_use(text);
        EXPECT_TRUE(general && figures(quick) == figures(*general)) << text;
        return true;
    };
    const std::vector<std::string> usual{
        "cpu=00:58:57,energy=0,fs/disk=13414068,mem=362488K,pages=96,vmem=453110K", "cpu=00:00.003,mem=1.25G",
        "cpu=2-04:26:37,energy=0,fs/disk=10507836252,gres/gpumem=1478400M,gres/gpuutil=3696,mem=0,pages=84,vmem=0"};
    EXPECT_GT(count_taken(usual, "0169.,=:KM", agrees), 20'000);
}

TEST(QuickPaths, ReadTheTimesOfManyDaysAsTheGeneralReaderDoes) {
    const Zone zone = Zone::named("America/New_York");
    std::mt19937 random{12};
    TimeReader quick{zone};
    int accepted = 0;
    for (int round = 0; round < 20'000; ++round) {
        // Eighty days around a change of the clocks, so that some share a slot.
        const std::int64_t time = 1'770'000'000 + static_cast<std::int64_t>(random() % (80 * day_s));
        const std::string stamp = mutated(zone.iso(time), "0123456789:", random);
        if (const Maybe seconds = quick.usual_seconds(stamp)) {
            ++accepted;
            ASSERT_EQ(seconds, TimeReader{zone}.seconds(stamp)) << stamp;
        }
        quick.seconds(stamp);
    }
    EXPECT_GT(accepted, 5000);
}

TEST(QuickPaths, ReadAnAllocationAsTheGeneralParserDoes) {
    const auto figures = [](const Allocation& a) {
        return std::tuple{a.cores, a.nodes, a.gpus, a.memory_bytes, a.has_mig_slice, a.has_gpu_share};
    };
    const std::array usual{"billing=18,cpu=8,gres/gpu:a100=2,gres/gpu=2,mem=32G,node=1", "cpu=1,mem=4000M,node=1",
                           "cpu=9999999,energy=77,gres/gpu:1g5gb=3,mem=999999T,node=12"};
    std::mt19937 random{9};
    int accepted = 0;
    for (std::size_t round = 0; round < 100'000; ++round) {
        const std::string tres = mutated(usual[round % usual.size()], "0189.,=:GTK", random);
        const std::string line = tres + (round % 2 == 0 ? "" : ",node=5") + "\n" + std::string(16, '1');
        Allocation quick;
        if (!read_usual_allocation({line.data(), tres.size()}, quick)) continue;
        ++accepted;
        const auto general = parse_allocation(tres);
        ASSERT_TRUE(general && figures(quick) == figures(*general)) << tres;
    }
    EXPECT_GT(accepted, 40'000);
}

TEST(QuickPaths, RecallAnAllocationOnlyByAllOfItsBytes) {
    AllocationCache cache;
    std::mt19937 random{13};
    int recalled = 0;
    for (int round = 0; round < 50'000; ++round) {
        const std::string tres = mutated("billing=18,cpu=8,gres/gpu:a100=2,gres/gpu=2,mem=32G,node=1", "0189", random);
        const auto general = parse_allocation(tres);
        if (const Allocation* known = cache.find(tres)) {
            ++recalled;
            ASSERT_TRUE(general) << tres;
            ASSERT_EQ(std::tie(known->cores, known->gpus, known->memory_bytes, known->nodes),
                      std::tie(general->cores, general->gpus, general->memory_bytes, general->nodes))
                << tres;
        } else if (general) {
            cache.keep(tres, *general);
        }
    }
    EXPECT_GT(recalled, 10'000);
}

TEST(QuickPaths, ReadATimeAsTheGeneralReaderDoes) {
    const Zone zone = Zone::named("America/New_York");
    const std::array usual{"2026/03/10 19:59:59.123", "2026-03-10T23:04:50", "2026-11-01 01:30:00", "1773144000"};
    std::mt19937 random{10};
    TimeReader quick{zone};
    int accepted = 0;
    for (std::size_t round = 0; round < 40'000; ++round) {
        const std::string stamp = mutated(usual[round / 100 % usual.size()], "0123456789:. ", random);
        if (const Maybe ms = quick.usual_milliseconds(stamp)) {
            ++accepted;
            // A longer fraction goes the general way.
            const char* zeros = contains(stamp, ".") ? "00000" : ".00000";
            ASSERT_EQ(ms, TimeReader{zone}.milliseconds(stamp + zeros)) << stamp;
        }
        quick.milliseconds(stamp);
    }
    EXPECT_GT(accepted, 10'000);
}

}  // namespace
}  // namespace sluice
