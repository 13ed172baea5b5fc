// Writes the spool of a node with eight GPUs, each of which runs one job of four hours after another, at 30 s.
// Job N ran on GPU (N - 1) % 8. With "activity", the GPUs also give that of their engines, SMs and tensor cores.
#include <cstdio>
#include <random>

#include "base/error.hpp"
#include "telemetry/spool/spool_writer.hpp"

int main(int argc, char** argv) {
    using namespace sluice;
    const bool has_activity = argc == 5 && std::string_view{argv[4]} == "activity";
    const Maybe start_s = argc == 4 || has_activity ? parse_digits(argv[2]) : std::nullopt;
    const Maybe days = start_s ? parse_digits(argv[3]) : std::nullopt;
    if (!start_s || !days) {
        std::fputs("usage: generate-spool FILE START_EPOCH DAYS [activity]\n", stderr);
        return 2;
    }
    SpoolWriter spool{argv[1], std::uint64_t{1} << 30};
    std::mt19937 random{1};
    const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random()) % limit; };
    for (std::int64_t second = 0; second < *days * 86'400; second += 30) {
        const std::int64_t time_ms = (*start_s + second) * 1000;
        SpoolRecord record{time_ms, 30'000, "n1", {}, {}, {}, {}};
        for (std::int64_t index = 0; index < 8; ++index) {
            const std::string job = std::to_string(1 + second / 14'400 * 8 + index);
            GpuEntry& gpu = record.gpus.emplace_back();
            gpu.key = std::to_string(index);
            gpu.uuid = fmt::format("GPU-{:036}", index);
            gpu.minor_number = index;
            gpu.jobs = {job};
            gpu.utilization_ppm = below(101) * 10'000;
            gpu.used_bytes = below(80'000) << 20;
            gpu.total_bytes = std::int64_t{80} << 30;
            gpu.power_mw = below(700'000);
            if (has_activity) {
                gpu.engine_ppm = below(1'000'000);
                gpu.sm_ppm = below(1'000'000);
                gpu.tensor_ppm = below(1'000'000);
            }
            record.cgroups.push_back({job, second % 14'400 * 4000, 8, below(60'000) << 20, 0, std::int64_t{64} << 30});
        }
        record.ports.push_back(
            {"pf0hpf", CounterKind::representor, time_ms - 30'000, time_ms, below(1 << 30), below(1 << 30)});
        if (!spool.append(record)) return 1;
    }
}
