#include "engine/input/census.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace sluice {
namespace {

TEST(Census, FindsExactlyTheBitsThatWereAddedTwice) {
    std::mt19937_64 random{6};
    Census census;
    std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> expected;
    for (int round = 0; round < 400'000; ++round) {
        const CensusSpot spot{random() % 60'000 * 0x9E3779B97F4A7C15, std::uint64_t{1} << random() % 64};
        census.add(spot);
        auto& [seen, again] = expected[spot.block];
        again |= seen & spot.bit;
        seen |= spot.bit;
    }
    const std::vector<CensusBlock> blocks = census.take();
    EXPECT_EQ(blocks.size(), expected.size());
    for (const auto& [block, bits] : expected) ASSERT_EQ(contested_in(blocks, block), bits.second);
    EXPECT_TRUE(census.take().empty());
}

}  // namespace
}  // namespace sluice
