#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/telemetry_site.hpp"

namespace sluice {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Telemetry, AJobOwnsItsWholeNodesFromStartUntilBeforeEnd) {
    job("1", "n[1-2]", 4, 600, 1200);
    log("n1.csv", smi(0, 600, {"99", "99"}) + smi(600, 1200, {"10", "20"}) + smi(1200, 1800, {"99", "99"}));
    log("N2.example.org.csv", smi(0, 1800, {"30 %", "40 %"}));
    EXPECT_THAT(means(), ElementsAre(25));
}

TEST_F(Telemetry, APartOfANodeIsNotGuessedAt) {
    job("1", "n1", 1, 0, 600);
    job("2", "n[1-2]", 3, 600, 1200);
    job("3", "n[1,9]", 4, 1200, 1800);
    log("n1.csv", smi(0, 1800, {"10", "20"}));
    log("n2.csv", smi(0, 1800, {"10", "20"}));
    EXPECT_THAT(means(), ElementsAre(-1, -1, -1));
}

TEST_F(Telemetry, ALogThatLacksSomeGpusIsSeenThrough) {
    job("1", "n1", 1, 0, 600);
    job("2", "n1", 1, 300, 900);
    job("3", "n2", 1, 900, 1200);
    job("4", "n2", 2, 1200, 1800);
    log("n1.csv", smi(0, 1800, {"0"}));
    log("n2.csv", smi(0, 1800, {"0"}));
    EXPECT_THAT(means(), ElementsAre(-1, -1, -1, -1));
}

TEST_F(Telemetry, RowsOfSeveralGpusWithoutAnIndexBelongToNoJob) {
    job("1", "n1", 1, 0, 600);
    job("2", "n2", 1, 0, 600);
    std::string one = "timestamp, utilization.gpu [%]\n";
    std::string two = one;
    for (std::int64_t time = t0; time < t0 + 600; time += 30) {
        one += fmt::format("{}.001, 80\n", time);
        two += fmt::format("{0}.001, 80\n{0}.002, 0\n", time);
    }
    log("n1.csv", one);
    log("n2.csv", two);
    EXPECT_THAT(means(), ElementsAre(80, -1));
    EXPECT_THAT(totals_.warnings, ElementsAre(HasSubstr("add index")));
}

TEST_F(Telemetry, MissingValuesAndGapsAreNotIdleTime) {
    job("1", "n1", 1, 0, 6000);
    job("2", "n2", 1, 0, 6000);
    job("3", "n3", 2, 0, 6000);
    log("n1.csv", smi(0, 2400, {"50"}) + smi(2400, 3000, {"[N/A]"}) + smi(3000, 6000, {"50"}));
    log("n2.csv", smi(0, 3000, {"0"}));
    log("n3.csv", smi(0, 6000, {"0", "[Unknown Error]"}));
    EXPECT_THAT(means(), ElementsAre(50, -1, -1));
}

TEST_F(Telemetry, LabelsAttributeSharedNodesButStaleOnesDoNot) {
    job("1", "n1", 1, 0, 600);
    job("2_7", "n1", 1, 0, 600);
    job("3", "n2", 1, 0, 600);
    job("4", "n1", 1, 600, 1200);
    log("any.prom",
        scrapes(0, 1200, {labelled("n1", 0, "1", 10), labelled("n1", 1, "2_7", 20), labelled("n1", 2, "3", 30)}));
    EXPECT_THAT(means(), ElementsAre(10, 20, -1, -1));
}

TEST_F(Telemetry, JobsThatShareAGpuEachGetItsFigureAndItCountsOnce) {
    job("1", "n1", 1, 0, 600);
    job("2", "n1", 1, 0, 600);
    log("n1.prom", scrapes(0, 600, {labelled("n1", 0, "1", 60), labelled("n1", 0, "2", 60)}));
    EXPECT_THAT(means(), ElementsAre(60, 60));
    EXPECT_EQ(totals_.samples, 20);
    EXPECT_EQ(totals_.dropped_samples, 0);
}

TEST_F(Telemetry, EngineActivityStandsInOnlyWhereThereIsNoUtilization) {
    job("1", "n1", 2, 0, 600);
    log("n1.prom", scrapes(0, 600,
                           {R"(PROF_GR_ENGINE_ACTIVE{gpu="0"} 0.1)", R"(DEV_GPU_UTIL{gpu="0"} 90)",
                            R"(PROF_GR_ENGINE_ACTIVE{gpu="1"} 3e-1)", R"(DEV_GPU_UTIL{gpu="1"} 9223372036854775794)"}));
    EXPECT_THAT(means(), ElementsAre(60));
}

TEST_F(Telemetry, RotatedOverlappingAndCopiedLogsCountEachSampleOnce) {
    job("1", "n1", 1, 0, 3000);
    log("n1.3.csv", smi(0, 1500, {"10"}));
    log("copy/n1.old.csv", smi(0, 1500, {"10"}));
    log("n1.2.csv", smi(900, 1500, {"10"}) + smi(1500, 2400, {"30"}));
    log("n1.1.csv", smi(2400, 3000, {"30"}) + smi(2940, 3000, {"99"}));
    EXPECT_THAT(means(), ElementsAre(20));
    EXPECT_EQ(totals_.samples, 100);
    EXPECT_EQ(totals_.dropped_samples, 50 + 20 + 2);
    EXPECT_THAT(totals_.warnings, ElementsAre(HasSubstr("n1.old.csv: most samples")));
}

TEST_F(Telemetry, ANodeThatAppearsLateInAFileIsStillAttributed) {
    job("1", "n2", 1, 0, 600);
    log("all.prom", scrapes(0, 60'000, {labelled("n1", 0, "", 5)}) + scrapes(0, 600, {labelled("n2", 0, "1", 70)}));
    EXPECT_THAT(means(), ElementsAre(70));
}

TEST_F(Telemetry, ANodeNameInTwoClustersIsNotAttributed) {
    job("1", "n1", 1, 0, 600, "a");
    job("1", "n1", 1, 600, 1200, "b");
    log("n1.csv", smi(0, 1200, {"0"}));
    EXPECT_THAT(means(), ElementsAre(-1, -1));
    EXPECT_THAT(totals_.warnings, ElementsAre(HasSubstr("-M")));
}

TEST_F(Telemetry, BadLinesAreCountedAndLocated) {
    job("1", "n1", 1, 0, 600);
    const std::string start = smi(0, 300, {"10"});
    log("n1.csv", start + " %, 45 MiB\nNo devices were found\n" + smi(300, 330, {"101"}) + smi(330, 600, {"10"}));
    EXPECT_THAT(means(), ElementsAre(10));
    EXPECT_EQ(totals_.rejected.count(), 3);
    EXPECT_EQ(totals_.rejected.first()[0].offset, start.size());
    EXPECT_EQ(totals_.rejected.first()[2].reason,
              "utilization.gpu cannot be \"101\"; it must be a percentage from 0 to 100");
}

}  // namespace
}  // namespace sluice
