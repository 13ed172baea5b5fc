#include "query/fold.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <set>

namespace sluice {
namespace {

TEST(Roster, TellsApartNamesThatDifferInAnyOneByte) {
    std::set<std::string> names;
    for (std::size_t size = 0; size <= 40; ++size) {
        names.insert(std::string(size, 'a'));
        for (std::size_t at = 0; at < size; ++at) {
            for (const char other : {'\xE9', '\0'}) names.insert(std::string(size, 'a').replace(at, 1, 1, other));
        }
    }
    Roster roster;
    NameIds ids;
    for (int round = 0; round < 2; ++round) {
        std::uint32_t next = 0;
        for (const std::string& name : names) {
            Job job;
            job.user = name;
            roster.identify(job, ids);
            ASSERT_EQ(ids.user, next++) << name;
        }
    }
}

TEST(Roster, GivesASeatToEachSetOfNamesAndAQueueToEachPlace) {
    Roster roster;
    NameIds ids{.wants_seats = true};
    for (std::uint32_t bits = 0; bits < 32; ++bits) {
        const auto name = [&](int bit) { return (bits >> bit & 1U) != 0 ? "b" : "a"; };
        Job job;
        job.cluster = name(0), job.partition = name(1), job.qos = name(2), job.account = name(3), job.user = name(4);
        roster.identify(job, ids);
        EXPECT_EQ(ids.seat, bits);
        EXPECT_EQ(ids.queue, bits % 8);
    }
}

struct NoSummaries : JobContext {
    const Summary* summary_of(const Job& /*job*/) override { return nullptr; }
};

TEST(Fold, KeepsEveryPartitionAndOfEqualScoresTheEarliestJobs) {
    const Sum count{0, 0};
    const Partitions partitions{0, 1};
    const Top top{0, 2, 2};
    Roster roster;
    NameIds ids;
    NoSummaries summaries;
    Fold fold{{3, {count}, 1, {top}}, ids};
    for (int i = 0; i < 300; ++i) {
        const std::string partition = fmt::to_string(i % 150);
        Job job;
        job.user = "a";
        job.partition = partition;
        job.submit = 1000 - i / 4;
        job.id.number = 1000 - i;
        roster.identify(job, ids);
        const MeasuredJob measured{job, 1, summaries, nullptr};
        const GroupFeed user = fold.of_user(measured);
        user.add(count, 1);
        user.add(partitions, measured);
        user.offer(top, i == 7 ? -1 : -5, measured);
    }
    const Group user = fold.take().at("a");
    EXPECT_EQ(user.count(count), 300);
    EXPECT_EQ(user[partitions].size(), 150);
    ASSERT_EQ(user[top].size(), 2);
    EXPECT_EQ(user[top][0].order.number, 993);
    EXPECT_EQ(user[top][1].order.number, 701);
}

}  // namespace
}  // namespace sluice
