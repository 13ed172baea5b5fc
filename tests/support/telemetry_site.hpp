// A test's jobs and telemetry files, run in several layouts.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/ranks.hpp"
#include "support/scratch.hpp"

namespace sluice {

constexpr std::int64_t t0 = 1'773'000'000;

class Telemetry : public testing::Test {
protected:
    void job(const std::string& id, const std::string& nodes, int gpus, int start, int end,
             const std::string& cluster = "c") {
        history_ += fmt::format("{}|{}|COMPLETED|{}|{}|cpu=4,gres/gpu={}|{}|s{}X\n", id, cluster, t0 + start, t0 + end,
                                gpus, nodes, folded(id));
    }

    // Every 30 s in [from, until), with one value for each GPU.
    static std::string smi(int from, int until, const std::vector<std::string>& values) {
        std::string text = "timestamp, index, utilization.gpu [%], memory.used [MiB]\n";
        for (int time = from; time < until; time += 30) {
            for (std::size_t gpu = 0; gpu < values.size(); ++gpu)
                text += fmt::format("{}, {}, {}, 5 MiB\n", t0 + time, gpu, values[gpu]);
        }
        return text;
    }

    static std::string scrapes(int from, int until, const std::vector<std::string>& series) {
        std::string text;
        for (int time = from; time < until; time += 30) {
            for (const std::string& each : series) text += fmt::format("DCGM_FI_{} {}000\n", each, t0 + time);
        }
        return text;
    }

    static std::string labelled(const std::string& node, int gpu, const std::string& job, int value) {
        return fmt::format(R"(DEV_GPU_UTIL{{gpu="{}",modelName="A \"x\", }}",Hostname="{}",hpc_job="{}"}} {})", gpu,
                           node, job, value);
    }

    void log(const std::string& name, const std::string& text) { scratch_.write("logs/" + name, text); }

    // One figure of each job in units of `unit`, or -1. It is the same in every layout.
    std::vector<double> figures(Col figure, std::int64_t unit) {
        const Request request = request_for(Task::jobs, {scratch_.write("history", history_)}, {scratch_.path("logs")});
        const std::string alone = render(run_on({}, request));
        for (const RankLayout layout : {RankLayout{3, 0}, {1, 1}, {2, 3}})
            EXPECT_EQ(render(run_on(layout, request)), alone);
        Outcome outcome = run_on({}, request);
        totals_ = *outcome.telemetry;
        std::vector<double> result;
        outcome.job_rows.for_each([&](const Row& row) {
            result.push_back(row[figure] ? static_cast<double>(*row[figure]) / static_cast<double>(unit) : -1);
        });
        return result;
    }

    std::vector<double> means() { return figures(col::gpu_utilization, percent_ppm); }

    Scratch scratch_;
    std::string history_ = "JobID|Cluster|State|Start|End|AllocTRES|NodeList|SLUID\n";
    TelemetryTotals totals_;
};

}  // namespace sluice
