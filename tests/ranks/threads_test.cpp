#include "ranks/threads.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>

#include "engine/input/thread_count.hpp"
#include "exchange/link.hpp"
#include "ranks/usable_cpus.hpp"
#include "support/scratch.hpp"

namespace sluice {
namespace {

TEST(Threads, EveryHostServesAndHasEndedByTheReturn) {
    std::atomic<int> ended = 0;
    std::string heard;
    run_on_threads(
        {.hosts = 4},
        [&](Link& link) {
            for (int host = 1; host < link.size(); ++host) heard += link.receive(host, 0);
        },
        [&](Link& link) {
            link.send(0, 0, std::to_string(link.rank()));
            ++ended;
        });
    EXPECT_EQ(heard, "123");
    EXPECT_EQ(ended, 3);
}

TEST(Threads, AFailureOnAnotherThreadIsThrownInItsOwnWords) {
    const auto wait = [](Link& link) { link.receive(1, 0); };
    const auto serve = [&](Link& link) {
        if (link.rank() == 1) fail("cannot read a.psv");
        wait(link);
    };
    EXPECT_EQ(error_of([&] { run_on_threads({.hosts = 3}, wait, serve); }), "cannot read a.psv");
}

TEST(Threads, AFailureOfRank0StopsThoseThatWait) {
    const auto lead = [](Link& /*link*/) { fail("no plan"); };
    EXPECT_EQ(error_of([&] { run_on_threads({.hosts = 3}, lead, [](Link& link) { link.receive(0, 0); }); }), "no plan");
}

Maybe quota_with(const std::map<std::string, std::string>& files) {
    const Scratch scratch;
    for (const auto& [name, text] : files) {
        std::filesystem::create_directories(std::filesystem::path{scratch.path(name)}.parent_path());
        scratch.write(name, text);
    }
    return cpu_quota(scratch.path(""));
}

TEST(CpuQuota, IsTheTightestAboveTheProcessRoundedUp) {
    EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/a/b/c\n"},
                          {"sys/fs/cgroup/a/cpu.max", "250000 100000\n"},
                          {"sys/fs/cgroup/a/b/cpu.max", "600000 100000\n"},
                          {"sys/fs/cgroup/a/b/c/cpu.max", "max 100000\n"}}),
              3);
}

TEST(CpuQuota, OfVersion1IsFoundAtTheTopOfAContainersMount) {
    EXPECT_EQ(quota_with({{"proc/self/cgroup", "5:cpuset:/docker/1\n4:cpu,cpuacct:/docker/1\n"},
                          {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n"},
                          {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
              2);
}

TEST(CpuQuota, IsUnknownWithoutALimit) {
    EXPECT_EQ(quota_with({}), std::nullopt);
    EXPECT_EQ(quota_with({{"proc/self/cgroup", "4:cpu:/\n"},
                          {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                          {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
              std::nullopt);
}

Threads threads_for_file(std::string_view start, std::uintmax_t mib, Maybe asked, std::int64_t cpus) {
    const Scratch scratch;
    Request request;
    request.inputs = {scratch.write("dump", start)};
    std::filesystem::resize_file(request.inputs.front(), mib << 20);
    return choose_threads(request, asked, cpus);
}

TEST(ThreadCount, FollowsTheInputUpToTheCpusAndACap) {
    EXPECT_EQ(threads_for_file("JobID", 1, {}, 64).hosts, 1);
    EXPECT_EQ(threads_for_file("JobID", 24, {}, 64).hosts, 3);
    EXPECT_EQ(threads_for_file("JobID", 24, {}, 2).hosts, 2);
    EXPECT_EQ(threads_for_file("JobID", 100, {}, 64).hosts, 8);
}

TEST(ThreadCount, IsWhatWasAskedFor) {
    EXPECT_EQ(threads_for_file("JobID", 1, 12, 2).hosts, 12);
    EXPECT_EQ(threads_for_file("JobID", 100, 1, 64).hosts, 1);
}

TEST(ThreadCount, OneCompressedFileGetsOneHostAndADecompressorIfACpuIsLeft) {
    EXPECT_EQ(threads_for_file("\x1F\x8B", 100, {}, 2).hosts, 1);
    EXPECT_TRUE(threads_for_file("\x1F\x8B", 100, {}, 2).decompress_ahead);
    EXPECT_FALSE(threads_for_file("\x1F\x8B", 100, {}, 1).decompress_ahead);
    EXPECT_FALSE(threads_for_file("\x1F\x8B", 100, 1, 8).decompress_ahead);
}

TEST(ThreadCount, LiveInputAndPipesTakeEveryCpu) {
    Request request;
    EXPECT_EQ(choose_threads(request, {}, 4).hosts, 4);
    request.inputs = {"-"};
    EXPECT_EQ(choose_threads(request, {}, 4).hosts, 4);
}

}  // namespace
}  // namespace sluice
