#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "model/host_list.hpp"
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"
#include "model/table.hpp"
#include "model/tres.hpp"

namespace sluice {
namespace {

std::string hosts_in(std::string_view list) {
    std::vector<std::string> names;
    return for_each_host(list, [&](std::string_view name) { names.emplace_back(name); }) ? join(names, " ") : "refused";
}

TEST(HostList, ExpandsAsSlurmDoes) {
    EXPECT_EQ(hosts_in("node[01-03,7],gpu1"), "node01 node02 node03 node7 gpu1");
    EXPECT_EQ(hosts_in("n[098-100],m[9-10]"), "n098 n099 n100 m9 m10");
    EXPECT_EQ(hosts_in("r[1-2]n[08-09]-ib"), "r1n08-ib r1n09-ib r2n08-ib r2n09-ib");
    for (const char* bad :
         {"", "None assigned", "n[", "n[]", "n[3-1]", "n]", "a,,b", "mem=5", "n[0-99999999999]", "a[1-999]b[1-999]"}) {
        EXPECT_EQ(hosts_in(bad), "refused") << bad;
    }
    EXPECT_EQ(node_key("Node07.example.org:9400"), "node07");
    EXPECT_EQ(node_key("127.0.0.1:9400"), "127.0.0.1");
    EXPECT_EQ(node_key("[FD00::1]:9400"), "[fd00::1]");
    EXPECT_EQ(node_key("[::ffff:10.0.0.2]:9400"), "[::ffff:10.0.0.2]");
}

TEST(JobId, TellsJobsStepsAndRanges) {
    for (const char* job : {"7", "15_3", "16+1", "45_[4-20%2]", "46_[0-30:5]", "47_[1,3,5...]"})
        EXPECT_FALSE(parse_job_id(job).value().is_step);
    for (const char* step : {"7.batch", "15_3.0", "16+1.0", "7.0+1"}) EXPECT_TRUE(parse_job_id(step).value().is_step);
    for (const char* bad : {"", "x7", "7_", "7.", "7 8", "45_[4", "7.a.b"}) EXPECT_FALSE(parse_job_id(bad)) << bad;
    EXPECT_FALSE(parse_job_id("15_0")->same_job(*parse_job_id("15")));
}

TEST(Quantities, ReadSlurmsSpellings) {
    EXPECT_EQ(*parse_duration_ms("451-06:00:24"), (451 * 86400 + 6 * 3600 + 24) * 1000L);
    EXPECT_EQ(*parse_duration_ms("16:01.272"), 961'272);
    EXPECT_EQ(*parse_size_bytes("10.50M", 1), 11'010'048);
    EXPECT_EQ(*parse_size_bytes("4000", mebibyte), 4000 * mebibyte);
    EXPECT_EQ(*parse_count("2K"), 2048);
    EXPECT_EQ(*parse_count("16.0"), 16);
    for (const char* bad : {"", "05:24", "1:61:00", "1-02", "INVALID", "-1:00:00"})
        EXPECT_FALSE(parse_duration_ms(bad)) << bad;
    for (const char* bad : {"", "-1", "3,600", "3.600", "1e3", "99999999999999999999"})
        EXPECT_FALSE(parse_count(bad)) << bad;
    EXPECT_FALSE(parse_size_bytes("999999999999P", 1));
}

TEST(Tres, CountsEachGpuOnce) {
    EXPECT_EQ(*parse_allocation("cpu=2,gres/gpu:a100=2,gres/gpu=2,gres/gpumem=9G")->gpus, 2);
    EXPECT_EQ(*parse_allocation("gres/gpu:a100=1,gres/gpu:v100=2")->gpus, 3);
    EXPECT_EQ(*parse_allocation("CPU=2,GRES/GPU=4")->gpus, 4);
    EXPECT_EQ(*parse_allocation("cpu=2,gres/shard=1")->gpus, 0);
    EXPECT_FALSE(parse_allocation("")->gpus);
    EXPECT_TRUE(parse_allocation("gres/gpu:a100_3g.20gb=1")->has_mig_slice);
    for (const char* bad : {"cpu", "cpu=x", "cpu=1,", "gres/gpu=1x", "alice"})
        EXPECT_FALSE(parse_allocation(bad)) << bad;
    EXPECT_EQ(gpus_in_gres("gpu:v100:2,nic:1"), 2);
}

TEST(Rounding, AgreesWithPrintf) {
    EXPECT_EQ(round_even(10.5), 10);
    EXPECT_EQ(round_even(11.5), 12);
    for (int thousandths = 0; thousandths < 50'000; thousandths += 5) {
        const double value = thousandths / 1000.0;
        for (const int decimals : {1, 2})
            ASSERT_EQ(round_to(value, decimals), std::stod(fmt::format("{:.{}f}", value, decimals))) << value;
    }
}

TEST(Table, IsLaidOutAsInJds) {
    using enum Column::Kind;
    const Table table{
        {{"", "", position}, {"", "User"}, {"", "GPU-Hours-At-0%", integer}, {"", "Jobs", integer}, {"", "JobID"}},
        {{{1L}, {"ua"}, {120L}, {1L}, {"101"}}, {{2L}, {"ub"}, {6L}, {1L}, {"103_1"}}}};
    const Grid grid = lay_out(table);
    EXPECT_EQ(grid.header[0], "  User  GPU-Hours-At-0%  Jobs JobID ");
    EXPECT_EQ(grid.rows[0], "1  ua         120          1     101");
    EXPECT_EQ(grid.rows[1], "2  ub           6          1   103_1");
    EXPECT_EQ(lay_out({{{"", "R", real}}, {{{1.0}}, {{0.95}}}}).rows[0], "1.00");
}

}  // namespace
}  // namespace sluice
