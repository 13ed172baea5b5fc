#include "exchange/link.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "exchange/wire.hpp"
#include "support/scratch.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Wire, IsLittleEndianAndChecksLengths) {
    using Value = std::pair<std::uint16_t, std::vector<std::string>>;
    const std::string bytes = to_bytes(Value{0x0102, {"ab"}});
    EXPECT_EQ(bytes, std::string("\x02\x01\x01\0\0\0\x02\0\0\0ab", 12));
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        EXPECT_THAT(error_of([&] { from_bytes<Value>(bytes.substr(0, size)); }), HasSubstr("damaged"));
    }
    EXPECT_THAT(error_of([] { from_bytes<std::vector<std::int64_t>>("\xff\xff\xff\xff"); }), HasSubstr("damaged"));
}

TEST(Link, CarriesAMessageOfSeveralFrames) {
    const auto ranks = in_process_ranks(2);
    Link first{*ranks[0]};
    Link second{*ranks[1]};
    std::string message(3 * max_payload_bytes + 5, 'x');
    message[max_payload_bytes] = 'y';
    second.send(0, 7, message);
    second.send(0, 8, "");
    EXPECT_TRUE(first.receive(1, 7) == message);
    EXPECT_THAT(error_of([&] { first.receive(1, 9); }), HasSubstr("out of step"));
}

// Rank 0 of two, which never hears from the other.
struct PollCounter final : Communicator {
    int polls = 0;

    int rank() const override { return 0; }
    int size() const override { return 2; }
    void send(int /*to*/, std::string /*bytes*/) override {}
    void close(std::chrono::milliseconds /*patience*/, int /*status*/) override {}

    std::optional<Packet> try_receive() override {
        ++polls;
        return std::nullopt;
    }
};

// A slow machine only polls less.
TEST(Link, PollsSeldomInALongWait) {
    PollCounter counter;
    Link link{counter};
    link.set_timeout(1s);
    EXPECT_THAT(error_of([&] { link.receive(1, 0); }), HasSubstr("has not answered"));
    EXPECT_LT(counter.polls, 300);
}

TEST(Link, NamesASilentRank) {
    const auto ranks = in_process_ranks(2);
    Link link{*ranks[0]};
    link.set_timeout(50ms);
    link.set_name(1, "rank 1 (device on nic7)");
    EXPECT_THAT(error_of([&] { link.receive(1, 0); }), HasSubstr("rank 1 (device on nic7) has not answered"));
}

TEST(Link, WaitsLongerThanTheTimeoutForARankThatIsWorking) {
    const auto ranks = in_process_ranks(2);
    const std::jthread worker{[&] {
        Link link{*ranks[1]};
        for (int i = 0; i < 300; ++i, std::this_thread::sleep_for(10ms)) link.tick(1);
        link.send(0, 0, "done");
    }};
    Link link{*ranks[0]};
    link.set_timeout(2s);
    std::uint64_t progress = 0;
    link.on_progress([&](std::uint64_t bytes) { progress = bytes; });
    EXPECT_EQ(link.receive(1, 0), "done");
    EXPECT_GT(progress, 0U);
}

}  // namespace
}  // namespace sluice
