#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "support/ranks.hpp"
#include "support/scratch.hpp"
#include "synthetic_history.hpp"

namespace sluice {
namespace {

using testing::HasSubstr;
using testing::Not;

Request every_alert_on(std::vector<std::string> inputs) {
    Request request = request_for(Task::alerts, std::move(inputs));
    for (const AlertKind& kind : alert_kinds()) add_alert(request, kind.flag);
    return request;
}

// Without the count of records, which repeats do change.
std::string results_of(RankLayout layout, const Request& request) {
    Outcome outcome = run_on(layout, request);
    outcome.read.records = 0;
    return render(std::move(outcome));
}

TEST(Layouts, EveryAlertAndRowIsTheSameForAnySplit) {
    const Scratch scratch;
    const std::string path = scratch.write("history", SyntheticHistory::whole(7, 5000));
    for (Request request : {every_alert_on({path}), request_for(Task::jobs, {path})}) {
        const std::string whole = render(run_on({}, request));
        EXPECT_THAT(whole, HasSubstr("user1"));
        for (const int hosts : {2, 3, 7}) {
            request.unit_bytes = hosts == 3 ? 9973 : 0;
            EXPECT_EQ(render(run_on({hosts}, request)), whole) << hosts << " hosts";
        }
    }
}

TEST(Layouts, AFileWithStepsPipesAndNewlinesGivesTheSameBytesForEverySplitOffset) {
    const Scratch scratch;
    const std::string text =
        "JobID|User|State|ElapsedRaw|NCPUS|TotalCPU|MaxRSS|JobName\n"
        "1|a|COMPLETED|60|2|00:01:00||a|b\n1.batch||COMPLETED|60|2|00:01:00|5K|batch\n"
        "2|b|FAILED|60|2|00:00:00||two\nlines|and\n\nmore\n2.0||FAILED|60|2|00:00:00|7K|x|y\nz\n2.1||FAILED|60|2|00:00:"
        "00|9K|s\n"
        "3|b|FAILED|sixty|2|00:00:00||bad\n3.0||FAILED|60|2|00:00:00|7K|s\n"
        "1|a|COMPLETED|60|2|00:01:00||again\n4|c|RUNNING|5|1|00:00:00||last";
    Request request = request_for(Task::jobs, {scratch.write("dump", text)});
    const std::string whole = render(run_on({}, request));
    EXPECT_THAT(whole, HasSubstr("\"two\nlines|and\n\nmore\""));
    EXPECT_THAT(whole, HasSubstr("records 4 jobs 3 unmeasured 0 rejected 1 stray 1 continued 3"));
    for (request.unit_bytes = 1; request.unit_bytes < text.size(); ++request.unit_bytes) {
        ASSERT_EQ(render(run_on({3}, request)), whole) << request.unit_bytes;
    }
}

TEST(Duplicates, OverlappingPiecesInAnyOrderEqualTheWhole) {
    const Scratch scratch;
    const std::string history = SyntheticHistory::whole(8, 3000);
    std::vector<std::string_view> lines;
    split(std::string_view{history}.substr(SyntheticHistory::header.size()), "\n", lines);
    std::vector<std::string> pieces;
    for (std::size_t first = 0; first < 3000; first += 500) {
        const auto part = std::span{lines}.subspan(first, std::min<std::size_t>(1200, 3000 - first));
        pieces.push_back(
            scratch.write(fmt::to_string(first), std::string{SyntheticHistory::header} + join(part, "\n")));
    }
    const std::string whole = scratch.write("whole", history);
    std::mt19937 random{9};
    for (const int hosts : {1, 2, 5}) {
        std::shuffle(pieces.begin(), pieces.end(), random);
        EXPECT_EQ(results_of({hosts}, every_alert_on(pieces)), results_of({}, every_alert_on({whole})));
        EXPECT_EQ(results_of({hosts}, request_for(Task::jobs, pieces)),
                  results_of({}, request_for(Task::jobs, {whole})));
    }
}

TEST(Duplicates, TheMostFinalRecordWinsBeforeAnyFilter) {
    const Scratch scratch;
    const std::string header = "JobID|JobIDRaw|Cluster|Partition|State|Submit|Start|End|ElapsedRaw\n";
    const std::string old = scratch.write("old", header +
                                                     "5|5|a|gpu|RUNNING|1700000000|1700000000|Unknown|10\n"
                                                     "6_[1-2]|6|a|gpu|PENDING|1700000000|Unknown|Unknown|0\n");
    const std::string fresh = scratch.write("new", header +
                                                       "5|5|a|cpu|FAILED|1700000000|1700000000|1700000020|20\n"
                                                       "5|5|a|cpu|COMPLETED|1700000030|1700000030|1700000040|10\n"
                                                       "5|5|b|cpu|TIMEOUT|1700000000|1700000000|1700000020|20\n"
                                                       "6_2|6|a|cpu|COMPLETED|1700000000|1700000000|1700000020|20\n");
    for (const auto& inputs : {std::vector{old, fresh}, std::vector{fresh, old}}) {
        Request request = request_for(Task::jobs, inputs);
        const std::string all = render(run_on({2}, request));
        EXPECT_THAT(all, HasSubstr("records 6 jobs 4"));
        EXPECT_THAT(all, Not(HasSubstr("ING,")));
        request.spec.selection.partitions = {"gpu"};
        EXPECT_EQ(run_on({2}, request).jobs.selected, 0);
    }
}

TEST(Duplicates, DumpsWithDifferentColumnsAgreeOnWhatIsTheSameRun) {
    const Scratch scratch;
    Request request = request_for(
        Task::jobs, {scratch.write("a", "JobID|JobIDRaw|Cluster|Submit|Start\n15_1|26|c|1700000000|1700000009\n"),
                     scratch.write("b", "JobID|Start\n15_1|1700000009\n")});
    EXPECT_THAT(error_of([&] { run_on({}, request); }), HasSubstr("no Cluster column"));
    request.spec.selection.clusters = {"c"};
    EXPECT_EQ(run_on({}, request).jobs.jobs, 1);
}

}  // namespace
}  // namespace sluice
