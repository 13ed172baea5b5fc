// What the readers of telemetry hold grows with the jobs, and not with jobs times logged nodes.
#include "telemetry/reduce/job_groups.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "ranks/team.hpp"
#include "telemetry/reduce/attribution.hpp"

namespace sluice {
namespace {

constexpr int job_count = 1000;

JobInterval job_number(int number) {
    JobInterval job;
    job.record_id = static_cast<std::uint64_t>(number);
    job.raw_id = number;
    job.start_s = number * 100;
    job.end_s = job.start_s + 100;
    job.on_gpus = true;
    return job;
}

// Even jobs have all of 500 nodes, and odd ones no node list. The first `logged_nodes` go to one reader.
JobsByNode offered_to_reader_of(int logged_nodes) {
    std::set<std::string> nodes;
    for (int node = 1; node <= logged_nodes; ++node) nodes.insert(fmt::format("n{}", node));
    const std::set<std::string, std::less<>> logged{nodes.begin(), nodes.end()};
    JobsByNode jobs;
    for (int number = 0; number < job_count; ++number)
        offer_job(job_number(number), number % 2 == 0 ? "n[1-500]" : "", logged, jobs);
    return JobGroups{jobs}.narrowed_to(nodes);
}

TEST(JobGroups, AHundredTimesTheLoggedNodesAddLittleToWhatIsSent) {
    const std::size_t few = to_bytes(offered_to_reader_of(5)).size();
    const std::size_t many = to_bytes(offered_to_reader_of(500)).size();
    EXPECT_GT(few, job_count * sizeof(std::int64_t));
    EXPECT_LT(many, few + few / 10);
}

TEST(JobGroups, NodesWithTheSameJobsShareOneTimeline) {
    const JobsByNode jobs = offered_to_reader_of(500);
    const Attribution attribution{jobs};
    EXPECT_EQ(&attribution.on("n1"), &attribution.on("n500"));
    EXPECT_EQ(attribution.on("n1").gpu_jobs().size(), job_count / 2);
    EXPECT_EQ(attribution.anywhere().gpu_jobs().size(), job_count / 2);
}

TEST(JobGroups, ALabelNamesAJobOnlyOnItsNodesUnlessThoseAreUnknown) {
    const JobsByNode jobs = offered_to_reader_of(5);
    const Attribution attribution{jobs};
    EXPECT_EQ(attribution.match_label("n5", "2").jobs.size(), 1);
    EXPECT_EQ(attribution.match_label("other", "2").jobs.size(), 0);
    EXPECT_EQ(attribution.match_label("other", "3").jobs.size(), 1);
}

TEST(JobGroups, AReaderGetsOnlyTheJobsOfItsOwnNodes) {
    const std::set<std::string, std::less<>> logged{"a", "b", "c"};
    JobsByNode jobs;
    offer_job(job_number(1), "a,b", logged, jobs);
    offer_job(job_number(2), "b,c,d", logged, jobs);
    offer_job(job_number(3), "c", logged, jobs);
    offer_job(job_number(4), "d", logged, jobs);
    const JobsByNode narrowed = JobGroups{jobs}.narrowed_to({"a", "b"});
    ASSERT_EQ(narrowed.size(), 2);
    EXPECT_EQ(narrowed.at("a,b").at(0).raw_id, 1);
    EXPECT_EQ(narrowed.at("b").at(0).raw_id, 2);
}

}  // namespace
}  // namespace sluice
