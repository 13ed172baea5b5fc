#include "telemetry/job_readings.hpp"

#include <algorithm>
#include <tuple>

#include "model/host_list.hpp"

namespace sluice {

std::int64_t interval_end_s(const Job& job) {
    // End falls short of Start + Elapsed when both were written in local time across a clock change.
    return std::max(job.end.value_or(0), *job.start + *job.elapsed_s);
}

JobReadings::JobReadings(std::vector<SeriesSums> sums, GpusByNode gpus_by_node, const TelemetrySettings& settings)
    : sums_{std::move(sums)},
      gpus_by_node_{std::move(gpus_by_node)},
      max_gap_ms_{settings.max_gap_s * 1000},
      min_coverage_ppm_{settings.min_coverage_ppm} {
    for (const SeriesSums& series : sums_) {
        for (const JobSums& job : series.jobs) entries_.push_back({&series, &job});
    }
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
        return std::tie(a.sums->ticket, a.series->key, a.sums->first_ms) <
               std::tie(b.sums->ticket, b.series->key, b.sums->first_ms);
    });
}

bool JobReadings::holds_all_gpus(const Job& job) const {
    std::int64_t gpus = 0;
    bool all_known = true;
    const bool has_nodes = for_each_host(job.node_list, [&](std::string_view host) {
        const auto found = gpus_by_node_.find(node_key(host));
        all_known = all_known && found != gpus_by_node_.end();
        if (all_known) gpus += found->second;
    });
    return has_nodes && all_known && gpus == job.gpus;
}

// `entries` are one series' files, in time order.
JobReadings::Merged JobReadings::merge(const Job& job, std::span<const Entry> entries, bool by_node) const {
    Merged merged;
    std::int64_t samples = 0;
    std::int64_t sum_ppm = 0;
    std::int64_t reached_ms = *job.start * 1000;
    merged.watch.unbroken_since = *job.start;
    const auto cover_until = [&](std::int64_t time_ms) {
        if (time_ms > reached_ms && time_ms - reached_ms <= max_gap_ms_) merged.covered_ms += time_ms - reached_ms;
    };
    for (const Entry& entry : entries) {
        const JobSums& sums = *entry.sums;
        if (by_node ? !sums.by_node : !sums.by_label) continue;
        raise(merged.reading.used_bytes, sums.max_used_bytes);
        raise(merged.reading.total_bytes, entry.series->total_bytes);
        if (sums.samples == 0) continue;
        samples += sums.samples;
        sum_ppm += sums.sum_ppm;
        if (sums.unbroken_since_ms > sums.first_ms || sums.first_ms - reached_ms > max_gap_ms_) {
            merged.watch.unbroken_since = sums.unbroken_since_ms / 1000;
        }
        if (sums.last_busy_ms != no_time) raise(merged.watch.last_busy, sums.last_busy_ms / 1000);
        merged.watch.last_seen = sums.last_ms / 1000;
        cover_until(sums.first_ms);
        merged.covered_ms += sums.covered_ms;
        reached_ms = std::max(reached_ms, sums.last_ms);
    }
    if (samples == 0) return merged;
    cover_until(interval_end_s(job) * 1000);
    merged.reading.utilization_ppm = (sum_ppm + samples / 2) / samples;
    return merged;
}

const TelemetryReadings* JobReadings::of(const Job& job, std::uint64_t ticket) {
    const auto is_before = [&](const Entry& entry) { return entry.sums->ticket < ticket; };
    auto begin = std::partition_point(entries_.begin(), entries_.end(), is_before);
    const auto last =
        std::find_if(begin, entries_.end(), [&](const Entry& entry) { return entry.sums->ticket != ticket; });
    if (begin == last) return nullptr;

    const bool whole_nodes = holds_all_gpus(job);
    readings_.gpus.clear();
    readings_.watches.clear();
    Wide covered_ms = 0;
    while (begin != last) {
        // A GPU can be in both an nvidia-smi log and an exporter's. The one that covers more counts.
        Merged best;
        const SeriesKey& gpu = begin->series->key;
        while (begin != last && begin->series->key.node == gpu.node && begin->series->key.gpu == gpu.gpu) {
            const auto end =
                std::find_if(begin, last, [&](const Entry& each) { return each.series->key != begin->series->key; });
            for (const bool by_node : {false, whole_nodes}) {
                const Merged merged = merge(job, {begin, end}, by_node);
                if (merged.covered_ms > best.covered_ms || (best.covered_ms == 0 && merged.reading.used_bytes))
                    best = merged;
            }
            begin = end;
        }
        if (best.reading.utilization_ppm || best.reading.used_bytes) readings_.gpus.push_back(best.reading);
        if (best.reading.utilization_ppm) readings_.watches.push_back(best.watch);
        covered_ms += best.covered_ms;
    }
    // With its id on more GPUs than it had, some label is stale, and there is no telling which.
    if (readings_.gpus.empty() || std::ssize(readings_.gpus) > *job.gpus) return nullptr;

    const Wide run_ms = Wide{interval_end_s(job) - *job.start} * 1000 * *job.gpus;
    readings_.coverage_ppm = static_cast<std::int64_t>(std::min(covered_ms, run_ms) * full_ppm / run_ms);
    // Without any utilization, as in nvidia-smi's view of a MIG card, the peak of memory still stands.
    const auto has_utilization = [](const GpuReading& gpu) { return gpu.utilization_ppm.has_value(); };
    if (readings_.coverage_ppm < min_coverage_ppm_ &&
        std::any_of(readings_.gpus.begin(), readings_.gpus.end(), has_utilization)) {
        readings_.gpus.clear();
    }
    return &readings_;
}

}  // namespace sluice
