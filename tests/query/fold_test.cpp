#include "query/fold.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include <map>
#include <numeric>
#include "support/job_batch.hpp"

namespace sluice {
namespace {

TEST(Dictionary, TellsApartNamesThatDifferInAnyOneByte) {
    std::set<std::string> names;
    for (std::size_t size = 0; size <= 40; ++size) {
        names.insert(std::string(size, 'a'));
        for (std::size_t at = 0; at < size; ++at) {
            for (const char other : {'\xE9', '\0'}) names.insert(std::string(size, 'a').replace(at, 1, 1, other));
        }
    }
    Dictionary dictionary;
    for (int round = 0; round < 2; ++round) {
        std::int64_t next = 0;
        for (const std::string& name : names) ASSERT_EQ(dictionary.code_of(name), next++) << name;
    }
}

// As one rank would, in batches of `size`.
Groups fold_all(const Query& query, std::span<const Job> jobs, std::size_t size,
                const std::vector<std::string>& finalists) {
    NoSummaries context;
    Batch batch{query.columns(), context};
    Fold fold{query};
    UnmeasuredRows unmeasured;
    for (std::size_t first = 0; first < jobs.size(); first += size) {
        ListedJobs source{jobs.subspan(first, std::min(size, jobs.size() - first))};
        batch.reset(source);
        fold.add(batch, batch.all_rows(), unmeasured);
    }
    Groups groups = fold.take_groups(batch);
    groups.merge(fold.take_details(finalists));
    return groups;
}

TEST(Fold, KeepsEveryPartitionAndOfEqualScoresTheEarliestJobs) {
    std::vector<std::string> partition_names(150);
    std::vector<Job> jobs(300);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        jobs[i].user = "a";
        jobs[i].partition = i < 150 ? partition_names[i] = fmt::to_string(i) : partition_names[i - 150];
        jobs[i].submit = 1000 - static_cast<std::int64_t>(i) / 4;
        jobs[i].id.number = 1000 - static_cast<std::int64_t>(i);
    }
    Query query{{}};
    const Sum count = query.sum(1);
    const NameSet partitions = query.names(col::partition);
    const Top top = query.top(2, {when(col::job_number == 993, -1, -5)});
    const Groups groups = fold_all(query, jobs, 64, {});
    const Group user = groups.in_order().at(0);
    EXPECT_EQ(user.count(count), 300);
    EXPECT_EQ(user[partitions].size(), 150);
    ASSERT_EQ(user[top].size(), 2);
    EXPECT_EQ(user[top][0].order.number, 993);
    EXPECT_EQ(user[top][1].order.number, 701);
}

TEST(Fold, GivesWhatAPlainLoopDoesHoweverTheJobsAreSplit) {
    const std::vector<std::string> users{"ann", "bob", "cy"};
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::mt19937 random{seed};
        const auto below = [&](std::size_t limit) { return random() % limit; };
        std::vector<Job> jobs(1 + below(3000));
        std::map<std::string, std::vector<double>> expected;
        for (Job& job : jobs) {
            job.user = users[below(3)];
            job.elapsed_s = static_cast<std::int64_t>(below(1000));
            if (below(10) > 0) job.cores = static_cast<std::int64_t>(below(8));
            if (job.cores > 2) expected[std::string{job.user}].push_back(to_real(*job.cores * *job.elapsed_s));
        }
        Query query{{}};
        query.where(above("cores", col::cores, 2));
        const Sum cpu_s = query.sum(col::cores * col::elapsed_s);
        const Samples samples = query.samples(col::cores * col::elapsed_s);
        const std::size_t split = below(jobs.size());
        Groups groups = fold_all(query, std::span{jobs}.subspan(split), 1 + below(most_rows), users);
        groups.merge(fold_all(query, std::span{jobs}.first(split), 1 + below(most_rows), users));
        ASSERT_EQ(groups.keys.size(), expected.size());
        for (const Group& user : groups.in_order()) {
            const std::vector<double>& values = expected.at(user.key());
            EXPECT_EQ(to_real(user[cpu_s]), std::accumulate(values.begin(), values.end(), 0.0)) << seed;
            EXPECT_EQ(median_of(user[samples]), median_of(values)) << seed;
        }
    }
}

}  // namespace
}  // namespace sluice
