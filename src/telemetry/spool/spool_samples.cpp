#include "telemetry/spool/spool_samples.hpp"

#include <map>
#include <vector>

#include "telemetry/exporter/scrape_meaning.hpp"
#include "telemetry/spool/spool_reader.hpp"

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
    // A GPU keeps its jobs for many records, so their labels are looked up only when they change.
    struct Gpu {
        Reducer::Series* series = nullptr;
        std::string uuid;
        std::vector<std::string> jobs;
        std::vector<LabelMatch> matches{LabelMatch{}};
    };

    void add_gpu(const GpuEntry& entry, std::int64_t time_ms) {
        Gpu& gpu = gpus_[entry.key];
        if (!gpu.series || entry.uuid != gpu.uuid)
            gpu.series = &reducer_.series(node_, entry.key, gpu.uuid = entry.uuid);
        Reducer::Series& series = *gpu.series;
        series.shows_pods |= !entry.pods.empty();
        reducer_.set_power_limit(series, entry.power_limit_mw);
        if (!series.total_bytes) series.total_bytes = entry.total_bytes;
        if (entry.jobs != gpu.jobs) {
            gpu.jobs = entry.jobs;
            gpu.matches.clear();
            for (const std::string& job : gpu.jobs) gpu.matches.push_back(reducer_.match_label(series, job));
            if (gpu.jobs.empty()) gpu.matches.emplace_back();
        }
        const GpuFigures figures{entry};
        const Maybe used_bytes = figures.used_bytes();
        const Maybe engine_ppm = figures.engine_ppm();
        const Maybe activity_ppm = figures.activity_ppm();
        for (const LabelMatch& match : gpu.matches) {
            reducer_.add(series, Channel::utilization, time_ms, entry.utilization_ppm, match);
            if (engine_ppm) reducer_.add(series, Channel::engine, time_ms, engine_ppm, match);
            if (used_bytes) reducer_.add(series, Channel::memory, time_ms, used_bytes, match);
            if (entry.power_mw) reducer_.add(series, Channel::power, time_ms, entry.power_mw, match);
            reducer_.add_activity(series, time_ms, activity_ppm, match);
            reducer_.add_unit(series, GpuUnit::sm, time_ms, figures[Measure::sm_activity], match);
            reducer_.add_unit(series, GpuUnit::tensor, time_ms, figures[Measure::tensor_activity], match);
        }
        if (!reducer_.wants_moments()) return;
        series.minor_number = entry.minor_number;
        pod_.clear();
        for (const PodEntry& pod : entry.pods) keep_named_pod(pod_, pod_path(pod.name_space, pod.name));
        reducer_.observe(series, figures.snapshot(time_ms, !entry.jobs.empty(), pod_));
    }

    void add_cgroup(const CgroupEntry& entry, std::int64_t time_ms) {
        Reducer::Cgroup& cgroup = reducer_.cgroup(node_, entry.job);
        const auto add = [&](CgroupMeasure measure, Maybe value) {
            if (value) reducer_.add(cgroup, measure, time_ms, *value);
        };
        add(CgroupMeasure::cpu_ms, entry.cpu_ms);
        add(CgroupMeasure::rss_bytes, entry.rss_bytes);
        add(CgroupMeasure::rss_and_cache_bytes, entry.rss_and_cache_bytes);
        add(CgroupMeasure::cache_bytes, entry.cache_bytes);
        add(CgroupMeasure::shmem_bytes, entry.shmem_bytes);
        add(CgroupMeasure::error, entry.error);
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
