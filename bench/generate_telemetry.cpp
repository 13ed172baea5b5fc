// generate-telemetry smi|prom SAMPLES FOLDER
// Logs of 32 nodes with 4 GPUs each at 30 s, in which jobs of log-normal length follow one another on each GPU. Beside
// them go the jobs as sacct text with a prolog log for sluice, and as intervals for the peers.
#include <fmt/chrono.h>
#include <fmt/os.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <random>

#include "base/numbers.hpp"

namespace {

constexpr int nodes = 32;
constexpr std::size_t gpus = 4;
constexpr std::int64_t start_s = 1'770'000'000;
constexpr std::int64_t period_s = 30;
constexpr std::array<std::string_view, 10> metrics{"SM_CLOCK",    "MEM_CLOCK", "MEMORY_TEMP",   "GPU_TEMP",
                                                   "POWER_USAGE", "GPU_UTIL",  "MEM_COPY_UTIL", "ENC_UTIL",
                                                   "DEC_UTIL",    "FB_USED"};

struct Gpu {
    std::int64_t job_start_s = 0;
    std::int64_t job_end_s = 0;
    std::int64_t busy_pct = 0;
    std::int64_t used_mib = 0;
};

struct Reading {
    std::int64_t busy_pct, used_mib, centiwatts;
};

class Site {
public:
    Site(const std::string& folder, std::int64_t end_s)
        : end_s_{end_s},
          history_{fmt::output_file(folder + "/history.psv")},
          allocations_{fmt::output_file(folder + "/prolog.gpus")},
          intervals_{fmt::output_file(folder + "/intervals.csv")} {
        history_.print("JobID|User|Cluster|Partition|State|Start|End|NNodes|NCPUS|AllocTRES|NodeList\n");
        intervals_.print("job,node,gpu,t0,t1\n");
    }

    std::int64_t below(std::uint64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

    Reading read(Gpu& gpu, int node, std::size_t index, std::int64_t time_s) {
        if (time_s >= gpu.job_end_s) gpu = next_job(node, index, time_s);
        if (time_s < gpu.job_start_s) return {0, 0, 6000 + below(500)};
        const std::int64_t busy_pct = std::clamp<std::int64_t>(gpu.busy_pct - 15 + below(31), 0, 100);
        return {busy_pct, gpu.used_mib + below(200), 6000 + 300 * busy_pct + below(2000)};
    }

private:
    Gpu next_job(int node, std::size_t index, std::int64_t time_s) {
        // Twelve uniform numbers add up to a normal one, in the same way with any standard library.
        double normal = -6;
        for (int i = 0; i < 12; ++i) normal += static_cast<double>(below(1000)) / 1000;
        const std::int64_t begin_s = time_s + 1 + below(1500);
        const std::int64_t end_s = std::min(end_s_, begin_s + 120 + sluice::nearest(5400 * std::exp(normal)));
        if (end_s - begin_s < 120) return {end_s_, end_s_};
        ++job_;
        history_.print("{}|user{}|lab|gpu|COMPLETED|{}|{}|1|8|cpu=8,gres/gpu=1,mem=64G,node=1|node{:02}\n", job_,
                       below(200), begin_s, end_s, node);
        allocations_.print("sluice-gpus=1 time={} event=start node=node{:02} job={} gpus={} uuids=\n", begin_s, node,
                           job_, index);
        intervals_.print("{},{},{},{},{}\n", job_, node, index, begin_s, end_s);
        return {begin_s, end_s, below(110), 400 + below(79'000)};
    }

    std::mt19937_64 random_{1};
    std::int64_t end_s_;
    std::int64_t job_ = 1'000'000;
    fmt::ostream history_, allocations_, intervals_;
};

using Poll = std::array<Reading, gpus>;

void write_rows(fmt::ostream& log, Site& site, std::int64_t time_s, const Poll& poll) {
    const std::string stamp = fmt::format("{:%Y/%m/%d %H:%M:%S}", fmt::gmtime(time_s));
    const std::int64_t ms = site.below(990);
    for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
        log.print("{}.{:03}, {}, {} %, {} MiB, 81920 MiB, {}.{:02} W\n", stamp, ms + static_cast<std::int64_t>(gpu),
                  gpu, poll[gpu].busy_pct, poll[gpu].used_mib, poll[gpu].centiwatts / 100, poll[gpu].centiwatts % 100);
    }
}

void write_scrape(fmt::ostream& log, int node, std::int64_t time_s, const Poll& poll) {
    for (const std::string_view metric : metrics) {
        log.print("# HELP DCGM_FI_DEV_{0} A field of the device.\n# TYPE DCGM_FI_DEV_{0} gauge\n", metric);
        for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
            const Reading& now = poll[gpu];
            const std::string value = metric == "POWER_USAGE" ? fmt::format("{:.3f}", double(now.centiwatts) / 100)
                                      : metric == "GPU_UTIL"  ? fmt::to_string(now.busy_pct)
                                      : metric == "FB_USED"   ? fmt::to_string(now.used_mib)
                                                              : fmt::to_string(now.centiwatts / 400);
            log.print(R"(DCGM_FI_DEV_{0}{{gpu="{1}",UUID="GPU-5c1f0e7a-3b9d-4c62-8a41-{2:010}{1:02}",)"
                      R"(pci_bus_id="00000000:{1}B:00.0",device="nvidia{1}",modelName="NVIDIA H100 80GB HBM3",)"
                      R"(Hostname="node{2:02}",DCGM_FI_DRIVER_VERSION="590.48.01"}} {3} {4}000)"
                      "\n",
                      metric, gpu, node, value, time_s);
        }
    }
}

}  // namespace

int main(int argc, char** argv) {
    const sluice::Maybe samples = argc == 4 ? sluice::parse_digits(argv[2]) : std::nullopt;
    const std::string form = samples ? argv[1] : "";
    if (form != "smi" && form != "prom") {
        std::fputs("usage: generate-telemetry smi|prom SAMPLES FOLDER\n", stderr);
        return 2;
    }
    const bool is_smi = form == "smi";
    const auto per_poll = static_cast<std::int64_t>(nodes * gpus * (is_smi ? 1 : metrics.size()));
    const std::int64_t end_s = start_s + (*samples + per_poll - 1) / per_poll * period_s;
    std::filesystem::create_directories(fmt::format("{}/{}", argv[3], form));
    Site site{argv[3], end_s};
    for (int node = 0; node < nodes; ++node) {
        auto log = fmt::output_file(fmt::format("{}/{}/node{:02}.{}", argv[3], form, node, is_smi ? "csv" : "prom"));
        if (is_smi)
            log.print("timestamp, index, utilization.gpu [%], memory.used [MiB], memory.total [MiB], power.draw [W]\n");
        std::array<Gpu, gpus> state{};
        for (std::int64_t time_s = start_s; time_s < end_s; time_s += period_s) {
            Poll poll{};
            for (std::size_t gpu = 0; gpu < gpus; ++gpu) poll[gpu] = site.read(state[gpu], node, gpu, time_s);
            is_smi ? write_rows(log, site, time_s, poll) : write_scrape(log, node, time_s, poll);
        }
    }
}
