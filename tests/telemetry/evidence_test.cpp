// What a job's readings say beside their figures: the reason, the least work, and whether memory is an upper bound.
#include <gtest/gtest.h>

#include "support/telemetry_site.hpp"
#include "telemetry/reduce/job_readings.hpp"

namespace sluice {
namespace {

// One job with one GPU, on n1 for 6000 s.
class TelemetryEvidence : public testing::Test {
protected:
    void add(Channel channel, std::int64_t value, int until_s = 6000) {
        for (int time = 0; time < until_s; time += 30)
            reducer_.add(reducer_.series("n1", "0"), channel, (t0 + time) * 1000, value, {});
    }

    TelemetryReadings readings(Unmeasured fault = Unmeasured::none) {
        Job job;
        job.start = t0;
        job.elapsed_s = elapsed_s_;
        job.end = t0 + 6000;
        job.gpus = 1;
        job.node_list = "n1";
        JobReadings all{std::move(reducer_.finish().sums_by_host_rank[0]), {{"n1", {1, all_time, fault}}}, settings_};
        return *all.of(job, 1);
    }

    std::int64_t elapsed_s_ = 6000;
    TelemetrySettings settings_ = request_for(Task::jobs, {}).spec.telemetry_settings;
    JobsByNode jobs_{{"n1",
                      {{.record_id = 1,
                        .start_s = t0,
                        .end_s = t0 + 6000,
                        .raw_id = 1,
                        .gpus = 1,
                        .on_gpus = true,
                        .is_wanted = true}}}};
    Attribution attribution_{jobs_};
    CoveredUntil covered_until_;
    Reducer reducer_{"file", TelemetryFormat::spool, attribution_, covered_until_, settings_};
};

TEST_F(TelemetryEvidence, WorkCountsWhateverTheCoverage) {
    add(Channel::utilization, 500'000, 630);
    const TelemetryReadings found = readings();
    EXPECT_EQ(found.gpu_unmeasured, Unmeasured::low_coverage);
    EXPECT_EQ(found.gpu_work_ms, 300'000);
}

TEST_F(TelemetryEvidence, PowerContradictsAnIdleUtilization) {
    add(Channel::utilization, 0);
    add(Channel::power, 600'000);
    const TelemetryReadings found = readings();
    EXPECT_EQ(found.gpu_unmeasured, Unmeasured::contradicted);
    EXPECT_EQ(found.gpu_work_ms, 5'970'000);
}

TEST_F(TelemetryEvidence, OneSampleOfPowerContradictsNothing) {
    add(Channel::utilization, 0);
    add(Channel::power, 600'000, 30);
    EXPECT_EQ(readings().gpu_unmeasured, Unmeasured::none);
}

TEST_F(TelemetryEvidence, AWrongClockLeavesNoWatch) {
    add(Channel::utilization, 0);
    const TelemetryReadings found = readings(Unmeasured::clock);
    EXPECT_EQ(found.gpu_unmeasured, Unmeasured::clock);
    EXPECT_TRUE(found.watches.empty());
}

TEST_F(TelemetryEvidence, ASuspendedJobSaysSo) {
    elapsed_s_ = 3000;
    add(Channel::utilization, 0);
    EXPECT_EQ(readings().gpu_unmeasured, Unmeasured::suspended);
}

TEST_F(TelemetryEvidence, AJobWithoutSamplesOnANodeWithABadLogSaysSo) {
    EXPECT_EQ(readings(Unmeasured::bad_log).gpu_unmeasured, Unmeasured::bad_log);
}

TEST_F(TelemetryEvidence, AnRssWithAnUnknownCacheIsAnUpperBound) {
    for (int time = 0; time < 6000; time += 30)
        reducer_.add(reducer_.cgroup("n1", "1"), CgroupMeasure::rss_and_cache_bytes, (t0 + time) * 1000, 90);
    const TelemetryReadings found = readings();
    EXPECT_EQ(found.memory_bytes, 90);
    EXPECT_TRUE(found.memory_includes_cache);
}

TEST_F(TelemetryEvidence, AReasonGivesWayToAFigureAndNotTheReverse) {
    add(Channel::utilization, 500'000);
    TelemetryReadings measured = readings();
    TelemetryReadings unmeasured;
    unmeasured.gpu_unmeasured = Unmeasured::bad_log;
    EXPECT_FALSE(measured.improve(unmeasured));
    EXPECT_TRUE(unmeasured.improve(measured));
    EXPECT_EQ(unmeasured.gpu_unmeasured, Unmeasured::none);
    EXPECT_EQ(unmeasured.gpu_work_ms, measured.gpu_work_ms);
}

}  // namespace
}  // namespace sluice
