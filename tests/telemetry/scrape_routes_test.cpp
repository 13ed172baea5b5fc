// A scrape means the same whether the collector puts it in a spool or it is saved as text.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "collector/scrape.hpp"
#include "model/job.hpp"
#include "ranks/team.hpp"
#include "support/scratch.hpp"
#include "telemetry/spool/spool_writer.hpp"
#include "telemetry/telemetry_file.hpp"

namespace sluice {
namespace {

using Lines = std::vector<std::string>;

constexpr std::int64_t first_s = 1'773'000'000;
constexpr std::int64_t last_s = first_s + 3600;

std::int64_t time_ms_of(std::size_t scrape) {
    return (first_s + 30 * static_cast<std::int64_t>(scrape)) * 1000;
}

class ScrapeRoutes : public testing::Test {
protected:
    SpoolRecord collect(const Lines& lines) {
        Scrape scrape{table_, "test", in_percent_};
        scrape.take(join(lines, "\n") + "\n");
        SpoolRecord record;
        scrape.end(true);
        scrape.add_to(record);
        return record;
    }

    Reduction by_spool(const std::vector<Lines>& scrapes) {
        SpoolWriter spool{scratch_.path("spool"), std::uint64_t{1} << 20};
        for (std::size_t index = 0; index < scrapes.size(); ++index) {
            SpoolRecord record = collect(scrapes[index]);
            record.time_ms = time_ms_of(index);
            record.node = "n1";
            EXPECT_TRUE(spool.append(record));
        }
        return reduce(scratch_.path("spool"));
    }

    Reduction by_text(const std::vector<Lines>& scrapes) {
        std::string text;
        for (std::size_t index = 0; index < scrapes.size(); ++index) {
            for (const std::string& line : scrapes[index]) text += fmt::format("{} {}\n", line, time_ms_of(index));
        }
        return reduce(scratch_.write("n1.prom", text));
    }

    // Jobs 7 and 8 share the node.
    static Reduction reduce(const std::string& path) {
        JobsByNode jobs;
        for (const std::int64_t id : {7, 8}) {
            jobs["n1"].push_back({.record_id = static_cast<std::uint64_t>(id),
                                  .start_s = first_s,
                                  .end_s = last_s,
                                  .raw_id = id,
                                  .gpus = 1,
                                  .on_gpus = true,
                                  .is_wanted = true});
        }
        TelemetrySettings settings;
        settings.max_gap_s = 300;
        settings.states_until_s = last_s;
        settings.makes_profiles = true;
        InputResolver resolver;
        const auto logs = find_logs({{path}, "n1"}, settings, resolver, no_tick);
        return reduce_log(logs.at(0), settings, Attribution{jobs}, {}, no_tick);
    }

    // Gives what the text showed.
    Reduction expect_same_by_both_routes(const std::vector<Lines>& scrapes) {
        const auto figures = [](const Reduction& reduction) {
            Lines all;
            for (const SeriesReport& gpu : reduction.report.series) all.push_back(to_bytes(gpu.state.value()));
            for (const auto& [rank, sums] : reduction.sums_by_host_rank) {
                for (const SeriesSums& gpu : sums.gpus) all.push_back(to_bytes(gpu.total_bytes) + to_bytes(gpu.jobs));
                all.push_back(to_bytes(sums.nodes));
            }
            return all;
        };
        Reduction text = by_text(scrapes);
        EXPECT_EQ(figures(by_spool(scrapes)), figures(text));
        return text;
    }

    Maybe collected_ratio(const std::string& value) {
        const SpoolRecord record = collect({R"(DCGM_FI_DEV_GPU_UTIL_RATIO{gpu="0"} )" + value});
        return record.gpus.empty() ? Maybe{} : record.gpus[0].utilization_ppm;
    }

    const MetricTable table_{{}, "test"};
    GpusInPercent in_percent_;
    Scratch scratch_;
};

TEST_F(ScrapeRoutes, NameTheSamePodInWhateverOrderPodsAreListed) {
    const std::string zoe = R"(DCGM_FI_DEV_GPU_UTIL{gpu="0",namespace="lab",pod="zoe"} 0)";
    const std::string ana = R"(DCGM_FI_DEV_GPU_UTIL{gpu="0",namespace="lab",pod="ana"} 0)";
    const Reduction result = expect_same_by_both_routes({{zoe, ana}, {ana, zoe}, {zoe, ana}});
    EXPECT_EQ(result.report.series.at(0).state->pod, "lab/ana");
    EXPECT_EQ(result.report.series.at(0).state->pod_since, first_s);
}

TEST_F(ScrapeRoutes, GiveTheSameJobsAndFiguresForEachKindOfExporter) {
    std::mt19937 random{14};
    std::vector<Lines> scrapes(40);
    for (std::size_t index = 0; index < scrapes.size(); ++index) {
        const auto add = [&](std::string_view name, std::string_view labels, std::uint64_t value) {
            scrapes[index].push_back(fmt::format("{}{{{}}} {}", name, labels, value));
        };
        const auto shared_percent = random() % 101;
        for (const char* labels : {R"(gpu="0",hpc_job="7")", R"(gpu="0",hpc_job="8")"}) {
            add("DCGM_FI_DEV_GPU_UTIL", labels, shared_percent);
            add("DCGM_FI_DEV_FB_USED", labels, 1000 + index);
            add("DCGM_FI_DEV_FB_FREE", labels, 9000 - index);
            add("DCGM_FI_DEV_POWER_USAGE", labels, 4 * shared_percent);
        }
        add("nvidia_gpu_duty_cycle", R"(minor_number="1")", random() % 101);
        add("nvidia_gpu_memory_used_bytes", R"(minor_number="1")", random());
        add("nvidia_gpu_jobId", R"(minor_number="1")", index < 20 ? 7 : 8);
        const std::string partition = R"(gpu_id="2",gpu_partition_id="1",gpu_compute_partition_type="cpx",job_id="8")";
        add("gpu_gfx_activity", partition, 99);
        add("gpu_gfx_busy_instantaneous", partition + R"(,xcc_index="0")", random() % 101);
        add("gpu_gfx_busy_instantaneous", partition + R"(,xcc_index="1")", random() % 101);
        add("cgroup_cpu_total_seconds", R"(jobid="7")", 1 + 25 * index);
        add("cgroup_memory_rss_bytes", R"(jobid="7")", random());
    }
    const Sums sums = expect_same_by_both_routes(scrapes).sums_by_host_rank.at(0);
    ASSERT_EQ(sums.gpus.size(), 3);
    EXPECT_EQ(sums.gpus[0].jobs.size(), 2);
    GpuSums first_job;
    unpack_samples(sums.gpus[1].jobs.at(0).bytes, first_job);
    EXPECT_EQ(first_job.by_label[GpuSignal::utilization].samples, 20);
    EXPECT_EQ(sums.nodes.size(), 1);
}

TEST_F(ScrapeRoutes, JoinTilesSharesAndOwnersInWhateverOrderTheirLinesCome) {
    std::mt19937 random{16};
    std::vector<Lines> scrapes(40);
    for (std::size_t index = 0; index < scrapes.size(); ++index) {
        const auto add = [&](std::string_view name, std::string_view labels, auto value) {
            scrapes[index].push_back(fmt::format("{}{{{}}} {}", name, labels, value));
        };
        const auto ratio = [&] { return static_cast<double>(random() % 101) / 100; };
        for (const std::string tile : {R"(uuid="i",sub_dev="0")", R"(uuid="i",sub_dev="1")"}) {
            add("xpum_engine_ratio", tile, ratio());
            add("xpum_memory_used_bytes", tile, random());
            add("xpum_power_watts", tile, 9);
        }
        add("xpum_power_watts", R"(uuid="i")", random() % 500);
        add("rocm_utilization_percentage", R"(card="0")", random() % 101);
        add("rocm_vram_used_percentage", R"(card="0")", 100 * ratio());
        add("rocm_vram_total_bytes", R"(card="0")", 1 << 30);
        for (const char* name : {"graphics", "sm", "tensor"})
            add(fmt::format("nvidia_smi_mig_{}_activity_ratio", name), R"(uuid="m",gpu_instance_id="3")", ratio());
        add("ceems_compute_unit_gpu_index_flag", R"(uuid="7",gpuuuid="i")", 1);
        for (const char* job : {"7", "8"}) {
            if (random() % 4 == 0) continue;
            add("ceems_compute_unit_gpu_index_flag", fmt::format(R"(uuid="{}",gpuuuid="GPU-m",gpuiid="3")", job), 0.5);
        }
        add("ceems_compute_unit_cpu_user_seconds_total", R"(uuid="7")", 1 + 25 * index);
        add("ceems_compute_unit_cpu_system_seconds_total", R"(uuid="7")", index);
        add("ceems_compute_unit_memory_rss_bytes", R"(uuid="7")", random());
        std::shuffle(scrapes[index].begin(), scrapes[index].end(), random);
    }
    const Sums sums = expect_same_by_both_routes(scrapes).sums_by_host_rank.at(0);
    ASSERT_EQ(sums.gpus.size(), 2);
    GpuSums first_job;
    unpack_samples(sums.gpus[0].jobs.at(0).bytes, first_job);
    EXPECT_EQ(first_job.by_label[GpuSignal::engine].samples, 40);
    EXPECT_EQ(sums.gpus[1].jobs.size(), 2);
    EXPECT_EQ(sums.nodes.size(), 1);
}

TEST_F(ScrapeRoutes, TakeOneForOnePercentInASeriesThatHasPassedOne) {
    const std::string series = R"(DCGM_FI_DEV_GPU_UTIL_RATIO{gpu="0",hpc_job="7"} )";
    const Reduction result = expect_same_by_both_routes({{series + "40"}, {series + "1"}, {series + "0"}});
    EXPECT_EQ(result.report.series.at(0).sum_ppm, 41 * percent_ppm);
}

TEST_F(ScrapeRoutes, TheCollectorForgetsPercentWhenTheExporterMayHaveChanged) {
    for (const char* sign : {"0.5", "rubbish"}) {
        collected_ratio("40");
        EXPECT_EQ(collected_ratio("1"), percent_ppm);
        collected_ratio(sign);
        EXPECT_EQ(collected_ratio("1"), full_ppm) << sign;
    }
}

}  // namespace
}  // namespace sluice
