// What mpirun on one machine cannot show: clocks and MPI versions that differ.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "engine/checkup_verdicts.hpp"
#include "ranks/rank.hpp"
#include "support/scratch.hpp"

namespace sluice {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<RankFacts> checkup_with_clocks(const std::vector<std::int64_t>& offsets_us) {
    const Scratch no_card;
    const auto ranks = in_process_ranks(static_cast<int>(offsets_us.size()) + 1);
    Log log{"test"};
    std::vector<std::jthread> others;
    for (std::size_t rank = 1; rank < ranks.size(); ++rank) {
        others.emplace_back([&, rank] {
            const WallClock clock = [&] { return system_time_us() + offsets_us[rank - 1]; };
            run_rank(*ranks[rank], log, [&](Link& link) { join_run(link, Role::device, {}, clock); });
        });
    }
    std::vector<RankFacts> facts;
    run_rank(*ranks[0], log, [&](Link& link) {
        facts = lead_checkup(link, {no_card.path(""), {}}, {}, std::chrono::seconds{60});
    });
    return facts;
}

std::vector<std::string> complaints(const std::vector<RankFacts>& ranks) {
    std::vector<Check> checks;
    check_ranks(ranks, checks);
    std::vector<std::string> messages;
    for (const Check& check : checks) {
        if (check.status >= Check::Status::warning) messages.push_back(check.message);
    }
    return messages;
}

TEST(Checkup, MeasuresEachClockToWithinTheErrorThatItStates) {
    const std::vector<std::int64_t> offsets_us{90'000'000, 0, -3'600'000'000};
    const std::vector<RankFacts> ranks = checkup_with_clocks(offsets_us);
    ASSERT_EQ(ranks.size(), 4);
    for (std::size_t rank = 1; rank < ranks.size(); ++rank)
        EXPECT_LE(std::abs(ranks[rank].clock_offset_us - offsets_us[rank - 1]), ranks[rank].clock_error_us + 2);
}

TEST(Checkup, FailsAClockOnlyIfItIsSurelyWrong) {
    std::vector<RankFacts> ranks(4);
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) ranks[rank].node = "n" + std::to_string(rank);
    ranks[1].clock_offset_us = 90'000'000;
    ranks[2].clock_offset_us = ranks[3].clock_offset_us = -6'000'000;
    ranks[3].clock_error_us = 2'000'000;
    EXPECT_THAT(complaints(ranks), ElementsAre(HasSubstr("n1 is 90 s ahead"), HasSubstr("n2 is 6 s behind")));
}

TEST(Checkup, NamesTheNodeWithAnotherMpi) {
    std::vector<RankFacts> ranks(2);
    ranks[0].mpi_version = "Open MPI v4.1.4";
    ranks[1].mpi_version = "Open MPI v5.0.1";
    ranks[1].node = "nic1";
    EXPECT_THAT(complaints(ranks), ElementsAre(HasSubstr("nic1 has Open MPI v5.0.1")));
}

TEST(CardMode, GoesByTheWordOfTheCurrentValue) {
    const std::string embedded = "    INTERNAL_CPU_MODEL   EMBEDDED_CPU(1)\n";
    EXPECT_EQ(mode_in_mlxconfig(embedded), CardMode::unknown);
    EXPECT_EQ(mode_in_mlxconfig(embedded + " INTERNAL_CPU_OFFLOAD_ENGINE ENABLED(1)\n"), CardMode::dpu);
    EXPECT_EQ(mode_in_mlxconfig(embedded + " INTERNAL_CPU_OFFLOAD_ENGINE DISABLED(1)\r\n"), CardMode::nic);
    EXPECT_EQ(mode_in_mlxconfig("* INTERNAL_CPU_MODEL EMBEDDED_CPU(1) SEPARATED_HOST(0) EMBEDDED_CPU(1)"),
              CardMode::separated);
    EXPECT_EQ(mode_in_mlxconfig("-E- Failed to open the device"), CardMode::unknown);
}

}  // namespace
}  // namespace sluice
