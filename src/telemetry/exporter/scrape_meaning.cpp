#include "telemetry/exporter/scrape_meaning.hpp"

#include <utility>
#include "model/job.hpp"

namespace sluice {
namespace {

// The figures that a spool keeps just as they were scraped.
constexpr auto kept_figures = std::to_array<std::pair<Measure, Maybe GpuEntry::*>>({
    {Measure::utilization, &GpuEntry::utilization_ppm},
    {Measure::engine_activity, &GpuEntry::engine_ppm},
    {Measure::memory_used, &GpuEntry::used_bytes},
    {Measure::memory_used_and_reserved, &GpuEntry::used_and_reserved_bytes},
    {Measure::memory_reserved, &GpuEntry::reserved_bytes},
    {Measure::memory_total, &GpuEntry::total_bytes},
    {Measure::power, &GpuEntry::power_mw},
    {Measure::energy, &GpuEntry::energy_mj},
    {Measure::power_limit, &GpuEntry::power_limit_mw},
    {Measure::sm_activity, &GpuEntry::sm_ppm},
    {Measure::tensor_activity, &GpuEntry::tensor_ppm},
    {Measure::encoder_activity, &GpuEntry::encoder_ppm},
    {Measure::decoder_activity, &GpuEntry::decoder_ppm},
});

}  // namespace

Measure measure_of(const Metric& metric, const Labels& labels) {
    const bool is_tile = !labels.tile.empty();
    if (metric.measure == Measure::memory_used && is_tile) return Measure::tile_memory_used;
    if (metric.measure != Measure::utilization) return metric.measure;
    if (labels.engines.empty() || labels.engines == "compute-all")
        return is_tile ? Measure::partition_activity : Measure::utilization;
    // The mean over all engines is low on a busy card, since those for media and copies rest.
    return labels.engines == "all" && !is_tile ? Measure::engine_activity : Measure::decoder_activity;
}

SeriesRole role_of(Measure measure, const Labels& labels) {
    if (labels.is_foreign) return SeriesRole::none;
    if (measure == Measure::gpu_owner)
        return labels.job.empty() || labels.shared_name().empty() ? SeriesRole::none : SeriesRole::gpu_owner;
    if (measure == Measure::power && !labels.tile.empty()) return SeriesRole::gpu_name;
    if (measure == Measure::gpu_error || (measure == Measure::cgroup_error && labels.is_of_all_cgroups()))
        return SeriesRole::exporter_error;
    if (is_of_cgroup(measure)) return SeriesRole::cgroup_figure;
    const bool is_whole_cards =
        labels.is_amd_partition() && (measure == Measure::utilization || measure == Measure::power);
    return is_whole_cards ? SeriesRole::gpu_name : SeriesRole::gpu_figure;
}

CgroupMeasure cgroup_measure_of(Measure measure, bool has_cache_in_rss) {
    switch (measure) {
        case Measure::cgroup_cpu_time: return CgroupMeasure::cpu_ms;
        case Measure::cgroup_rss:
            return has_cache_in_rss ? CgroupMeasure::rss_and_cache_bytes : CgroupMeasure::rss_bytes;
        case Measure::cgroup_cache: return CgroupMeasure::cache_bytes;
        case Measure::cgroup_error: return CgroupMeasure::error;
        default: return CgroupMeasure::shmem_bytes;
    }
}

std::string pod_path(std::string_view name_space, std::string_view name) {
    return std::string{name_space}.append("/").append(name);
}

GpuFigures::GpuFigures(const GpuEntry& entry) {
    for (const auto& [measure, member] : kept_figures) values_[static_cast<std::size_t>(measure)] = entry.*member;
    add(Measure::processes, entry.processes);
    add(Measure::partition_activity, entry.partition_ppm);
}

void GpuFigures::combine(Measure measure, Maybe value) {
    if (measure >= Measure::gpu_owner) return;
    Maybe& known = values_[static_cast<std::size_t>(measure)];
    if (measure == Measure::partition_activity) {
        dies_ += value ? 1 : 0;
        dies_ppm_ += value.value_or(0);
    } else if (measure == Measure::process_memory) {
        ++listed_processes_;
        listed_bytes_ = listed_bytes_ && value ? Maybe{*listed_bytes_ + *value} : Maybe{};
    } else if (measure <= Measure::decoder_activity) {
        keep_max(known, value);
    } else if (value) {
        known = std::min(known.value_or(0) + *value, max_gpu_bytes);
    }
}

Maybe GpuFigures::derived_used_bytes() const {
    if (used_bytes()) return std::nullopt;
    const Maybe share_ppm = (*this)[Measure::memory_share];
    const Maybe total = (*this)[Measure::memory_total];
    return either(Measure::tile_memory_used, share_ppm && total ? Maybe{*total * *share_ppm / full_ppm} : Maybe{});
}

Maybe GpuFigures::activity_ppm() const {
    using enum Measure;
    const GpuFigures& figures = *this;
    return std::max({figures[engine_activity], partition_ppm(), figures[sm_activity], figures[tensor_activity],
                     figures[encoder_activity], figures[decoder_activity]});
}

GpuSnapshot GpuFigures::snapshot(std::int64_t time_ms, bool has_job_label, std::string_view pod) const {
    GpuSnapshot snapshot;
    snapshot.time_ms = time_ms;
    snapshot.utilization_ppm = (*this)[Measure::utilization];
    snapshot.engine_ppm = engine_ppm();
    snapshot.activity_ppm = activity_ppm();
    snapshot.used_bytes = used_bytes() ? used_bytes() : derived_used_bytes();
    snapshot.power_mw = (*this)[Measure::power];
    snapshot.has_job = has_job_label || gauge_job();
    snapshot.has_process = processes() > 0;
    snapshot.pod = pod;
    return snapshot;
}

void GpuFigures::complete(GpuEntry& entry) const {
    const auto fill = [](Maybe& target, Maybe value) { target = target ? target : value; };
    for (const auto& [measure, member] : kept_figures) fill(entry.*member, (*this)[measure]);
    fill(entry.used_bytes, derived_used_bytes());
    fill(entry.total_bytes, total_bytes());
    fill(entry.partition_ppm, partition_ppm());
    fill(entry.processes, processes());
    // A sum that lacks a process would make its memory look orphaned.
    if (processes() == listed_processes_) fill(entry.process_bytes, listed_bytes_);
}

}  // namespace sluice
