// Each quick way through accounting text gives what the general way gives, or declines.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "accounting/text/line_index.hpp"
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
        ASSERT_EQ(index.may_be_padded, line.find_first_of("\" ") != std::string::npos);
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
