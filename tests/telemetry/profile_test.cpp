// A job's profile, and how its sums add up over logs that come at different times.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

#include "base/error.hpp"
#include "exchange/wire.hpp"
#include "telemetry/reduce/job_readings.hpp"
#include "telemetry/reduce/packed_numbers.hpp"
#include "telemetry/reduce/packed_sums.hpp"
#include "telemetry/reduce/reducer.hpp"

namespace sluice {
namespace {

struct PollOfGpu {
    std::int64_t utilization_ppm = 0;
    std::int64_t sm_ppm = 0;
    std::int64_t power_mw = 70'000;
};

// One job that holds both GPUs of n1, which is polled every 30 s. Times count from the job's start.
class Profiles : public testing::Test {
protected:
    static constexpr std::int64_t start_s = 1'773'000'007;
    using Polls = std::function<std::optional<PollOfGpu>(int gpu, std::int64_t time_s)>;

    Profiles() {
        settings_.max_gap_s = 300;
        settings_.min_coverage_ppm = 800'000;
        settings_.sums_power = settings_.makes_profiles = true;
    }

    static Polls working(std::int64_t from_s, std::int64_t until_s) {
        return [=](int gpu, std::int64_t time_s) {
            const std::int64_t noise = (time_s * 7919 + gpu) % 1009;
            return time_s < from_s || time_s >= until_s
                       ? PollOfGpu{}
                       : PollOfGpu{800'000 + noise % 10 * 10'000, 400'000 + noise, 400'000 + noise};
        };
    }

    Job job_until(std::int64_t seen_s) const {
        Job job;
        job.start = start_s;
        job.elapsed_s = seen_s;
        job.state.phase = seen_s < run_s_ ? Phase::running : Phase::ended;
        if (seen_s == run_s_) job.end = start_s + run_s_;
        job.gpus = 2;
        job.nodes = 1;
        job.node_list = "n1";
        return job;
    }

    void feed(Reducer& reducer, std::int64_t time_s) const {
        const std::int64_t time_ms = (start_s + time_s) * 1000;
        for (const int gpu : {0, 1}) {
            const auto poll = polls_(gpu, time_s);
            if (!poll) continue;
            Reducer::Series& series = reducer.series("n1", std::to_string(gpu));
            reducer.add(series, Channel::utilization, time_ms, poll->utilization_ppm, {});
            reducer.add(series, Channel::memory, time_ms, (1000 + time_s / 30) << 20, {});
            reducer.add(series, Channel::power, time_ms, poll->power_mw, {});
            reducer.add_activity(series, time_ms, poll->sm_ppm, {});
            reducer.add_unit(series, GpuUnit::sm, time_ms, poll->sm_ppm, {});
        }
        Reducer::Cgroup& cgroup = reducer.cgroup("n1", "1");
        reducer.add(cgroup, CgroupMeasure::cpu_ms, time_ms, time_s * 2500);
        reducer.add(cgroup, CgroupMeasure::rss_bytes, time_ms, 1000 + time_s % 977);
        reducer.add_traffic("n1", "pf0hpf", time_ms, time_ms + 30'000, 30 << 20, time_s < 3600 ? 0 : time_s, true);
    }

    // What a store has after it has read a log of that time.
    TelemetryReadings ingest(const Job& job, const TelemetryReadings& stored, std::int64_t from_s,
                             std::int64_t until_s) {
        const JobsByNode jobs{{"n1",
                               {{.record_id = 1,
                                 .start_s = start_s,
                                 .end_s = job.run_end(),
                                 .raw_id = 1,
                                 .gpus = 2,
                                 .on_gpus = true,
                                 .is_wanted = true,
                                 .is_running = !job.end,
                                 .counted = counted_part_of(stored.sums)}}}};
        const Attribution attribution{jobs};
        const CoveredUntil floors;
        Reducer reducer{"file", TelemetryFormat::spool, attribution, floors, settings_};
        for (std::int64_t time_s = (from_s + 29) / 30 * 30; time_s < until_s; time_s += 30) feed(reducer, time_s);
        JobReadings all{std::move(reducer.finish().sums_by_host_rank[0]), {{"n1", {2, all_time}}}, settings_};
        all.keep_sums();
        return from_bytes<TelemetryReadings>(to_bytes(*all.of(job, 1, &stored)));
    }

    std::optional<JobProfile> profile_in(const Job& job, const TelemetryReadings& stored) const {
        return JobReadings{{}, {}, settings_}.with_profile(job, stored)->profile;
    }

    std::optional<JobProfile> profile_at(std::int64_t seen_s) {
        const Job job = job_until(seen_s);
        return profile_in(job, ingest(job, {}, 0, run_s_));
    }

    void leave_out(int dark_gpu, std::int64_t from_s, std::int64_t until_s) {
        polls_ = [=, all = polls_](int gpu, std::int64_t time_s) {
            return gpu == dark_gpu && time_s >= from_s && time_s < until_s ? std::nullopt : all(gpu, time_s);
        };
    }

    TelemetrySettings settings_;
    std::int64_t run_s_ = 36'000;
    Polls polls_ = working(3000, 30'000);
};

TEST_F(Profiles, HaveTheMeansAndPeaksOfEachBin) {
    polls_ = [](int gpu, std::int64_t time_s) {
        return gpu == 0 && time_s >= 960 && time_s < 3840 ? PollOfGpu{800'000, 400'000, 500'000} : PollOfGpu{};
    };
    const JobProfile profile = profile_at(run_s_).value();
    const ProfileBins& bins = profile.whole;
    EXPECT_EQ(bins.step_s, 1920);
    ASSERT_EQ(bins.size(), 19);
    ASSERT_EQ(bins.gpus.size(), 2);
    EXPECT_EQ(to_bytes(bins.gpus[0].bins[0]), to_bytes(GpuBin{400'000, 200'000, {}, 1063 << 20, 285'000, true}));
    EXPECT_EQ(to_bytes(bins.gpus[0].bins[1]), to_bytes(GpuBin{800'000, 400'000, {}, 1127 << 20, 500'000, true}));
    EXPECT_EQ(to_bytes(bins.gpus[0].bins[2]), to_bytes(GpuBin{0, 0, {}, 1191 << 20, 70'000, false}));
    EXPECT_FALSE(bins.gpus[1].bins[1].has_work);
    EXPECT_EQ(to_bytes(bins.job[0]), to_bytes(JobBin{2500, 1 << 20}));
    EXPECT_EQ(bins.job[18].busy_millicores, 2500);
    EXPECT_TRUE(profile.traffic_is_by_cards);
    EXPECT_EQ(profile.idle_head_s, 960);
    EXPECT_EQ(profile.idle_tail_s, run_s_ - 3810);
    EXPECT_EQ(profile.sm_ppm, 16'000);
    EXPECT_EQ(profile.tensor_ppm, Maybe{});
    EXPECT_EQ(profile.recent.size(), 0);
}

TEST_F(Profiles, OfARunningJobShowItsLastHoursFinely) {
    const JobProfile profile = profile_at(31'000).value();
    EXPECT_EQ(profile.recent.start_s, start_s + 23'880);
    ASSERT_EQ(profile.recent.size(), most_recent_bins);
    EXPECT_GT(profile.recent.gpus[1].bins[50].utilization_ppm, 0);
    EXPECT_EQ(profile.recent.gpus[1].bins[51].utilization_ppm, 0);
    EXPECT_EQ(profile.recent.job[0].busy_millicores, Maybe{});
    EXPECT_EQ(profile.recent.job[1].busy_millicores, 2500);
    EXPECT_EQ(profile.idle_tail_s, 31'000 - 29'970);
}

TEST_F(Profiles, CountWorkInAnySignal) {
    polls_ = [all = polls_](int gpu, std::int64_t time_s) {
        if (gpu == 1 && time_s == 600) return std::optional{PollOfGpu{0, 0, 400'000}};
        return gpu == 0 && time_s == 33'000 ? PollOfGpu{0, 20'000} : all(gpu, time_s);
    };
    const JobProfile profile = profile_at(run_s_).value();
    EXPECT_EQ(profile.idle_head_s, 600);
    EXPECT_EQ(profile.idle_tail_s, 3000);
}

TEST_F(Profiles, KnowNoHeadOrTailInWhichAGpuWentUnseen) {
    leave_out(1, 9000, 12'000);
    EXPECT_EQ(profile_at(run_s_)->idle_head_s, 3000);
    EXPECT_EQ(profile_at(run_s_)->idle_tail_s, 6030);
    EXPECT_EQ(profile_at(run_s_)->whole.gpus[1].bins[5].utilization_ppm, Maybe{});
    leave_out(1, 1000, 1400);
    EXPECT_EQ(profile_at(run_s_)->idle_head_s, Maybe{});
    EXPECT_EQ(profile_at(run_s_)->idle_tail_s, 6030);
    leave_out(0, 35'500, run_s_);
    EXPECT_EQ(profile_at(run_s_)->idle_tail_s, Maybe{});
    leave_out(0, 0, 20'000);
    EXPECT_FALSE(profile_at(run_s_));
}

TEST_F(Profiles, OfAJobThatNeverWorkedAreIdleThroughout) {
    polls_ = working(0, 0);
    EXPECT_EQ(profile_at(run_s_)->idle_head_s, run_s_);
    EXPECT_EQ(profile_at(run_s_)->idle_tail_s, run_s_);
}

TEST_F(Profiles, StaySmallAndKeepTheirEndsAmongManyGaps) {
    polls_ = [all = polls_](int gpu, std::int64_t time_s) {
        return time_s > 4000 && time_s < 400'000 && time_s % 3000 < 400 ? std::nullopt : all(gpu, time_s);
    };
    run_s_ = 420'000;
    const Job job = job_until(run_s_);
    const TelemetryReadings stored = ingest(job, {}, 0, run_s_);
    EXPECT_EQ(stored.coverage_ppm, (run_s_ - 132 * 450) * full_ppm / run_s_);
    EXPECT_LT(stored.sums.size(), 2000);
    EXPECT_EQ(profile_in(job, stored)->idle_head_s, 3000);
    EXPECT_EQ(profile_in(job, stored)->idle_tail_s, Maybe{});
}

TEST_F(Profiles, AddUpOverOverlappingLogsInAnyOrderWhileTheJobRunsOn) {
    std::mt19937 random{16};
    const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random()) % limit; };
    leave_out(1, 9000, 10'000);
    for (int round = 0; round < 40; ++round) {
        const std::int64_t last_seen_s = round % 2 == 0 ? run_s_ : run_s_ - 1 - below(3000);
        std::vector<std::int64_t> cuts{0, last_seen_s};
        for (std::int64_t count = below(12); count >= 0; --count) cuts.push_back(below(last_seen_s));
        std::ranges::sort(cuts);
        std::vector<std::pair<std::int64_t, std::int64_t>> logs;
        for (std::size_t cut = 1; cut < cuts.size(); ++cut)
            logs.emplace_back(std::max<std::int64_t>(0, cuts[cut - 1] - below(2) * below(9000)), cuts[cut]);
        if (round % 3 != 0) std::ranges::shuffle(logs, random);

        TelemetryReadings stored;
        std::int64_t seen_s = 1;
        for (const auto& [from_s, until_s] : logs) {
            seen_s = std::max(seen_s, std::min(last_seen_s, until_s + 30));
            const Job job = job_until(seen_s);
            JobReadings heir{{}, {}, settings_};
            heir.keep_sums();
            stored = ingest(job, heir.united(job, {}, false, {unpack_job(stored.sums)}), from_s, until_s);
        }
        const Job job = job_until(last_seen_s);
        TelemetryReadings at_once = ingest(job, {}, 0, last_seen_s);
        EXPECT_EQ(to_bytes(profile_in(job, stored).value()), to_bytes(profile_in(job, at_once).value())) << round;
        stored.sums = at_once.sums = "";
        EXPECT_EQ(to_bytes(stored), to_bytes(at_once)) << round;
    }
}

TEST_F(Profiles, OfTwoStoresAddUpOnlyWhereTheyShareNoSample) {
    const Job job = job_until(run_s_);
    const auto coverage_with = [&](std::int64_t from_s) {
        JobReadings both{{}, {}, settings_};
        const JobSums other = unpack_job(ingest(job, {}, from_s, run_s_).sums);
        return both.united(job, ingest(job, {}, 0, 9000), false, {other}).coverage_ppm;
    };
    EXPECT_EQ(coverage_with(9000), full_ppm);
    EXPECT_EQ(coverage_with(3600), 900'000);
}

TEST_F(Profiles, CutShortAreAnError) {
    const std::string packed = ingest(job_until(run_s_), {}, 0, run_s_).sums;
    EXPECT_EQ(pack_job(unpack_job(packed)), packed);
    for (std::size_t size = 1; size < packed.size(); ++size) EXPECT_THROW(unpack_job(packed.substr(0, size)), Error);
}

TEST(PackedNumbers, RefuseACountOfSamplesThatNoLogCanHave) {
    for (std::int64_t count : {std::int64_t{-5}, std::int64_t{1} << 62}) {
        NumberPacker packer;
        packer.number(count);
        const std::string packed = packer.finish();
        EXPECT_THROW(NumberUnpacker{packed}.count(count), Error);
    }
}

TEST(PackedNumbers, ComeBackAsTheyWereAndHoldNoNul) {
    std::mt19937_64 random{16};
    for (int round = 0; round < 3000; ++round) {
        std::vector<SumBin> like(1 + random() % most_recent_bins);
        const auto shift = random() % 64;
        std::uint64_t level = random();
        for (SumBin& bin : like) {
            level = (round % 2 == 0 ? level : 0) + (random() >> shift) * (1 + shift % 3);
            bin.value = static_cast<std::int64_t>(level);
        }
        std::vector<SumBin> bins = like;
        for (auto changes = random() % 6; changes > 0; --changes) ++bins[random() % bins.size()].weight;
        if (round % 3 == 0) like.clear();
        NumberPacker packer;
        for (const BinMember member : {&SumBin::value, &SumBin::weight}) packer.column(bins, member, like);
        const std::string packed = packer.finish();
        ASSERT_EQ(packed.find('\0'), std::string::npos);
        std::vector<SumBin> back(bins.size());
        NumberUnpacker unpacker{packed};
        for (const BinMember member : {&SumBin::value, &SumBin::weight}) unpacker.column(back, member, like);
        ASSERT_TRUE(back == bins) << round;
    }
}

}  // namespace
}  // namespace sluice
