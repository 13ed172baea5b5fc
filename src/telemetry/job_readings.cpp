#include "telemetry/job_readings.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

#include "model/host_list.hpp"
#include "telemetry/gpu_names.hpp"
#include "telemetry/node_readings.hpp"

namespace sluice {
namespace {

template <class Item, class TicketOf>
std::span<const Item> with_ticket(const std::vector<Item>& sorted, std::uint64_t ticket, TicketOf ticket_of) {
    const auto begin =
        std::partition_point(sorted.begin(), sorted.end(), [&](const Item& item) { return ticket_of(item) < ticket; });
    return {begin, std::find_if(begin, sorted.end(), [&](const Item& item) { return ticket_of(item) != ticket; })};
}

}  // namespace

JobReadings::JobReadings(Sums sums, GpusByNode gpus_by_node, const TelemetrySettings& settings)
    : sums_{std::move(sums)}, gpus_by_node_{std::move(gpus_by_node)}, settings_{settings} {
    std::sort(sums_.nodes.begin(), sums_.nodes.end(), goes_before);
    GpuNames names;
    for (const SeriesSums& series : sums_.gpus) names.learn(series.key, series.uuid);
    for (SeriesSums& series : sums_.gpus) {
        series.key.gpu = names.of(series.key);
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
    const std::int64_t max_gap_ms = settings_.max_gap_s * 1000;
    Merged merged;
    std::int64_t samples = 0;
    std::int64_t sum_ppm = 0;
    std::int64_t power_samples = 0;
    std::int64_t sum_mw = 0;
    std::int64_t reached_ms = *job.start * 1000;
    merged.watch.unbroken_since = *job.start;
    const auto cover_until = [&](std::int64_t time_ms) {
        if (time_ms > reached_ms && time_ms - reached_ms <= max_gap_ms) merged.covered_ms += time_ms - reached_ms;
    };
    for (const Entry& entry : entries) {
        const JobSums& sums = *entry.sums;
        if (by_node ? !sums.by_node : !sums.by_label) continue;
        raise(merged.reading.used_bytes, sums.max_used_bytes);
        raise(merged.reading.total_bytes, entry.series->total_bytes);
        if (sums.samples == 0) continue;
        samples += sums.samples;
        sum_ppm += sums.sum_ppm;
        power_samples += sums.power_samples;
        sum_mw += sums.sum_mw;
        if (sums.unbroken_since_ms > sums.first_ms || sums.first_ms - reached_ms > max_gap_ms) {
            merged.watch.unbroken_since = sums.unbroken_since_ms / 1000;
        }
        if (sums.last_busy_ms != no_time) raise(merged.watch.last_busy, sums.last_busy_ms / 1000);
        merged.watch.last_seen = sums.last_ms / 1000;
        cover_until(sums.first_ms);
        merged.covered_ms += sums.covered_ms;
        reached_ms = std::max(reached_ms, sums.last_ms);
    }
    if (samples == 0) return merged;
    cover_until(job.run_end() * 1000);
    merged.reading.utilization_ppm = (sum_ppm + samples / 2) / samples;
    // Each MIG instance repeats its whole card's power.
    if (2 * power_samples > samples && !contains(entries.front().series->key.gpu, "."))
        merged.power_mw = sum_mw / power_samples;
    return merged;
}

const TelemetryReadings* JobReadings::of(const Job& job, std::uint64_t ticket) {
    const auto gpus = with_ticket(entries_, ticket, [](const Entry& entry) { return entry.sums->ticket; });
    const auto nodes = with_ticket(sums_.nodes, ticket, [](const NodeSums& sums) { return sums.ticket; });
    if (gpus.empty() && nodes.empty()) return nullptr;
    readings_.clear();
    if (!gpus.empty()) add_gpus(job, gpus);
    if (!nodes.empty()) add_node_readings(job, nodes, settings_, readings_);
    return &readings_;
}

void JobReadings::add_gpus(const Job& job, std::span<const Entry> entries) {
    const bool whole_nodes = holds_all_gpus(job);
    auto begin = entries.begin();
    const auto last = entries.end();
    Wide covered_ms = 0;
    std::int64_t powered_gpus = 0;
    std::int64_t power_mw = 0;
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
        best.reading.node = gpu.node;
        best.reading.name = gpu.gpu;
        if (best.reading.utilization_ppm || best.reading.used_bytes) readings_.gpus.push_back(best.reading);
        if (best.reading.utilization_ppm) readings_.watches.push_back(best.watch);
        covered_ms += best.covered_ms;
        powered_gpus += best.power_mw ? 1 : 0;
        power_mw += best.power_mw.value_or(0);
    }
    const auto has_utilization = [](const GpuReading& gpu) { return gpu.utilization_ppm.has_value(); };
    // A list of processes can name by UUID the same GPUs that a log names by index.
    if (std::ssize(readings_.gpus) > *job.gpus) std::erase_if(readings_.gpus, std::not_fn(has_utilization));
    // With its id on more GPUs than it had, some label is stale, and there is no telling which.
    if (readings_.gpus.empty() || std::ssize(readings_.gpus) > *job.gpus) return readings_.clear();

    const Wide run_ms = Wide{job.run_end() - *job.start} * 1000 * *job.gpus;
    readings_.coverage_ppm = static_cast<std::int64_t>(std::min(covered_ms, run_ms) * full_ppm / run_ms);
    if (powered_gpus == job.gpus && readings_.coverage_ppm >= settings_.min_coverage_ppm)
        readings_.gpu_energy_joules = saturated(Wide{power_mw} * *job.elapsed_s / 1000);
    // Without any utilization, as in nvidia-smi's view of a MIG card, the peak of memory still stands.
    if (readings_.coverage_ppm < settings_.min_coverage_ppm &&
        std::any_of(readings_.gpus.begin(), readings_.gpus.end(), has_utilization)) {
        readings_.gpus.clear();
    }
}

}  // namespace sluice
