#include "telemetry/spool_samples.hpp"

#include <map>
#include <vector>

#include "telemetry/spool_reader.hpp"

namespace sluice {
namespace {

class SpoolFeed {
public:
    explicit SpoolFeed(Reducer& reducer) : reducer_{reducer} {}

    void add(const SpoolRecord& record) {
        if (record.node != node_) gpus_.clear();
        node_ = record.node;
        for (const GpuEntry& gpu : record.gpus) add_gpu(gpu, *record.time_ms);
        for (const CgroupEntry& cgroup : record.cgroups) add_cgroup(cgroup, *record.time_ms);
        for (const PortEntry& port : record.ports) {
            if (!port.from_ms || port.until_ms <= port.from_ms || !port.sent_bytes || !port.received_bytes) continue;
            reducer_.add_traffic(node_, port.name, *port.from_ms, *port.until_ms, *port.sent_bytes,
                                 *port.received_bytes, port.kind == CounterKind::representor);
        }
    }

private:
    // A GPU keeps its jobs for many records, so their claims are looked up only when they change.
    struct Gpu {
        Reducer::Series* series = nullptr;
        std::vector<std::string> jobs;
        std::vector<Claim> claims{Claim{}};
    };

    void add_gpu(const GpuEntry& entry, std::int64_t time_ms) {
        Gpu& gpu = gpus_[entry.key];
        if (!gpu.series) gpu.series = &reducer_.series(node_, entry.key);
        Reducer::Series& series = *gpu.series;
        if (!entry.uuid.empty()) series.uuid = entry.uuid;
        if (!series.total_bytes) series.total_bytes = entry.total_bytes;
        if (entry.jobs != gpu.jobs) {
            gpu.jobs = entry.jobs;
            gpu.claims.clear();
            for (const std::string& job : gpu.jobs) gpu.claims.push_back(reducer_.claim(series, job));
            if (gpu.jobs.empty()) gpu.claims.emplace_back();
        }
        const Maybe used_bytes = entry.used_bytes ? entry.used_bytes : entry.used_and_reserved_bytes;
        for (const Claim& claim : gpu.claims) {
            reducer_.add(series, Channel::utilization, time_ms, entry.utilization_ppm, claim);
            if (entry.engine_ppm) reducer_.add(series, Channel::engine, time_ms, entry.engine_ppm, claim);
            if (used_bytes) reducer_.add(series, Channel::memory, time_ms, used_bytes, claim);
            if (entry.power_mw && reducer_.wants_power())
                reducer_.add(series, Channel::power, time_ms, entry.power_mw, claim);
        }
        if (!reducer_.wants_moments()) return;
        series.minor_number = entry.minor_number;
        pod_.clear();
        if (!entry.pods.empty()) pod_.append(entry.pods.front().name_space).append("/").append(entry.pods.front().name);
        reducer_.observe(series, {time_ms, entry.utilization_ppm ? entry.utilization_ppm : entry.engine_ppm, used_bytes,
                                  !entry.jobs.empty(), entry.processes > 0, false, pod_});
    }

    void add_cgroup(const CgroupEntry& entry, std::int64_t time_ms) {
        Reducer::Cgroup& cgroup = reducer_.cgroup(node_, entry.job);
        if (entry.cpu_ms) reducer_.add(cgroup, CgroupMeasure::cpu_ms, time_ms, *entry.cpu_ms);
        if (entry.rss_bytes) reducer_.add(cgroup, CgroupMeasure::rss_bytes, time_ms, *entry.rss_bytes);
        if (entry.shmem_bytes) reducer_.add(cgroup, CgroupMeasure::shmem_bytes, time_ms, *entry.shmem_bytes);
    }

    Reducer& reducer_;
    std::string node_;
    std::string pod_;
    std::map<std::string, Gpu> gpus_;
};

}  // namespace

void reduce_spool(const File& file, Reducer& reducer, const Tick& tick, std::size_t newest_segments) {
    SpoolFeed feed{reducer};
    read_spool(file,
               {[&](const SpoolRecord& record) { feed.add(record); },
                [&](std::uint64_t offset, std::string_view reason) { reducer.reject(offset, reason); }, tick},
               newest_segments);
}

}  // namespace sluice
