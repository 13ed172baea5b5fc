#include "model/diagnosis.hpp"

#include <gtest/gtest.h>

#include <random>

#include "model/profile_plot.hpp"
#include "model/stall.hpp"

namespace sluice {
namespace {

constexpr GpuBin training{950'000, 700'000, 500'000, {}, 400'000, true};
constexpr GpuBin spinning{1'000'000, 80'000, 0, {}, 120'000, true};
constexpr GpuBin resting{0, 0, 0, {}, 60'000, false};

ProfileBins bins_of(std::int64_t start_s, std::int64_t step_s, const std::vector<GpuBin>& bins) {
    return {
        start_s, start_s + step_s * std::ssize(bins), step_s, {{"n1", "0", bins}}, std::vector<JobBin>(bins.size())};
}

// Of 32 bins of `step_s`, with one GPU that spins for the last `stalled_s`.
JobProfile hung_profile(std::int64_t step_s, std::int64_t stalled_s) {
    const std::int64_t end_s = 32 * step_s;
    const auto fill = [&](std::int64_t start_s, std::int64_t width_s) {
        std::vector<GpuBin> bins;
        for (std::int64_t from_s = start_s; from_s < end_s; from_s += width_s) {
            const std::int64_t work_s = std::clamp<std::int64_t>(end_s - stalled_s - from_s, 0, width_s);
            GpuBin& bin = bins.emplace_back(spinning);
            bin.tensor_ppm = *training.tensor_ppm * work_s / width_s;
            bin.power_mw = *spinning.power_mw + (*training.power_mw - *spinning.power_mw) * work_s / width_s;
        }
        return bins_of(start_s, width_s, bins);
    };
    return {fill(0, step_s), fill(end_s - most_recent_bins * recent_step_s, recent_step_s)};
}

Stall::Verdict verdict_on(const JobProfile& profile) {
    return find_stall(profile, 1, usual_stall_s).verdict;
}

TEST(Stall, IsFoundWhereverItBeginsInABin) {
    for (const std::int64_t step_s : {960, 3840, 15360}) {
        for (std::int64_t stalled_s = 6240; stalled_s < 20 * step_s; stalled_s += 660) {
            const Stall stall = find_stall(hung_profile(step_s, stalled_s), 1, usual_stall_s);
            ASSERT_EQ(stall.verdict, Stall::Verdict::stalled) << step_s << " " << stalled_s;
            ASSERT_NEAR(static_cast<double>(stall.length_s()), static_cast<double>(stalled_s),
                        static_cast<double>(step_s));
        }
    }
}

TEST(Stall, MustOutlastAPauseThatCoarseBinsCouldHide) {
    EXPECT_EQ(verdict_on(hung_profile(3840, 2400)), Stall::Verdict::stalled);
    EXPECT_EQ(verdict_on(hung_profile(15360, 2400)), Stall::Verdict::too_short);
}

TEST(Stall, AnEarlierDipInTensorActivityAndPowerCountsAsAPause) {
    JobProfile profile = hung_profile(3840, 6000);
    profile.whole.gpus[0].bins[5].tensor_ppm = profile.whole.gpus[0].bins[6].tensor_ppm = 340'000;
    EXPECT_EQ(verdict_on(profile), Stall::Verdict::stalled);
    profile.whole.gpus[0].bins[5].power_mw = profile.whole.gpus[0].bins[6].power_mw = 310'000;
    EXPECT_EQ(verdict_on(profile), Stall::Verdict::recovered_before);
}

TEST(Stall, WorkOnOneGpuSparesTheJobButAnIdleOneDoesNot) {
    for (const auto& [last, verdict] :
         {std::pair{training, Stall::Verdict::working}, {resting, Stall::Verdict::stalled}}) {
        JobProfile profile = hung_profile(960, 3600);
        for (ProfileBins* bins : {&profile.whole, &profile.recent}) {
            GpuProfile other = bins->gpus[0];
            for (GpuBin& bin : other.bins) bin = bin.tensor_ppm == 0 ? last : bin;
            bins->gpus.push_back(other);
        }
        EXPECT_EQ(verdict_on(profile), verdict);
    }
}

TEST(Diagnosis, NoProfileGivesMoreHoursThanTheJobHeldOrAPlotBeyondItsWidth) {
    std::mt19937 random{16};
    const std::array<GpuBin, 5> states{training, spinning, resting, GpuBin{}, GpuBin{200'000, {}, {}, {}, {}, true}};
    int diagnosed = 0;
    for (int round = 0; round < 2000; ++round) {
        std::vector<GpuBin> bins;
        for (const std::size_t size = 1 + random() % 32; bins.size() < size;)
            bins.resize(std::min(size, bins.size() + 1 + random() % 16), states.at(random() % states.size()));
        const JobProfile profile{bins_of(1000, 60 << random() % 10, bins)};
        const Diagnoses found = diagnose(profile, {static_cast<ProfiledJob::Ending>(random() % 4), 1, 4, 1'000'000});
        for (const Diagnosis& each : found) {
            ++diagnosed;
            ASSERT_GT(each.gpu_s, 0);
            ASSERT_LE(each.gpu_s, profile.whole.end_s - profile.whole.start_s);
            ASSERT_LE(each.remedy().size(), 80U);
        }
        for (const std::string& line : plot_of(profile, found, 4)) ASSERT_LE(line.size(), 78U);
    }
    EXPECT_GT(diagnosed, 100);
}

}  // namespace
}  // namespace sluice
