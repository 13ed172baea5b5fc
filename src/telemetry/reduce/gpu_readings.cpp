#include "telemetry/reduce/gpu_readings.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "telemetry/signals.hpp"

namespace sluice {
namespace {

using Entries = std::span<GpuSums>;

// Removes the first entries, as far as they agree in `key`.
template <class Key>
Entries take_alike(Entries& entries, Key key) {
    std::size_t count = 1;
    while (count < entries.size() && key(entries[count]) == key(entries.front())) ++count;
    return std::exchange(entries, entries.subspan(count)).first(count);
}

// A GPU is known by its UUID, since one format's index can be another's minor number. A series without one borrows that
// of a series with its name.
void identify_gpus(Entries node) {
    for (GpuSums& entry : node) {
        const SeriesSums& series = *entry.series;
        const auto lends = [&](const GpuSums& other) {
            return !other.series->uuid.empty() && other.series->key.gpu == series.key.gpu;
        };
        const auto lender = series.uuid.empty() ? std::find_if(node.begin(), node.end(), lends) : node.end();
        const std::string& uuid = lender == node.end() ? series.uuid : lender->series->uuid;
        entry.identity = uuid.empty() || series.key.is_part_of_card() ? series.key.gpu : uuid;
    }
    const auto order = [](const GpuSums& entry) {
        return std::tie(entry.identity, entry.series->key.format, entry.series->key.gpu, entry.sums->first_ms,
                        entry.sums->last_ms);
    };
    std::sort(node.begin(), node.end(), [&](const GpuSums& a, const GpuSums& b) { return order(a) < order(b); });
}

// One GPU over one job's run.
struct GpuRun {
    GpuReading reading;
    GpuWatch watch;
    std::int64_t samples = 0;
    std::int64_t sum_ppm = 0;
    std::int64_t covered_ms = 0;
    Maybe power_mw;  // the mean
    std::int64_t other_work_ms = 0;
    std::int64_t other_work_samples = 0;
    std::int64_t exporter_errors = 0;

    std::int64_t utilized_ms() const {
        return samples > 0 ? saturated(Wide{covered_ms} * sum_ppm / samples / full_ppm) : 0;
    }

    // One sample of power can be the last of the job before.
    bool has_contradiction() const {
        return samples > 0 &&
               ((sum_ppm == 0 && other_work_samples > 1) || is_contradicted(utilized_ms(), other_work_ms, covered_ms));
    }
};

class GpuJudge {
public:
    GpuJudge(const Job& job, bool by_node, const TelemetrySettings& settings, TelemetryReadings& readings)
        : job_{job},
          by_node_{by_node},
          settings_{settings},
          readings_{readings},
          run_ms_{(job.run_end() - *job.start) * 1000} {}

    void add_gpu(Entries entries) {
        const GpuRun gpu = best_of(entries);
        readings_.gpu_work_ms += std::max(gpu.utilized_ms(), gpu.other_work_ms);
        if (gpu.reading.utilization_ppm || gpu.reading.used_bytes) readings_.gpus.push_back(gpu.reading);
        if (!gpu.reading.utilization_ppm) return;
        readings_.watches.push_back(gpu.watch);
        covered_ms_ += gpu.covered_ms;
        powered_gpus_ += gpu.power_mw ? 1 : 0;
        power_mw_ += gpu.power_mw.value_or(0);
        is_contradicted_ |= gpu.has_contradiction();
        has_errors_ |= gpu.exporter_errors > 0 && !is_enough(gpu.samples - gpu.exporter_errors, gpu.samples);
        has_dark_gpu_ |= !is_enough(2 * Wide{gpu.covered_ms}, run_ms_);
    }

    void finish() {
        std::vector<GpuReading>& gpus = readings_.gpus;
        // A list of processes can name by UUID the same GPUs that a log names by index.
        if (std::ssize(gpus) > *job_.gpus)
            std::erase_if(gpus, [](const GpuReading& gpu) { return !gpu.utilization_ppm; });
        // With its id on more GPUs than it had, some label is stale, and there is no telling which.
        if (gpus.empty() || std::ssize(gpus) > *job_.gpus) {
            gpus.clear();
            readings_.watches.clear();
            readings_.gpu_unmeasured = Unmeasured::unattributed;
            return;
        }
        // In the order of their names, not of their UUIDs.
        std::sort(gpus.begin(), gpus.end(), [](const GpuReading& a, const GpuReading& b) {
            return std::tie(a.node, a.name, a.utilization_ppm, a.used_bytes) <
                   std::tie(b.node, b.name, b.utilization_ppm, b.used_bytes);
        });
        const Wide all_ms = Wide{run_ms_} * *job_.gpus;
        readings_.coverage_ppm = static_cast<std::int64_t>(std::min(covered_ms_, all_ms) * full_ppm / all_ms);
        if (powered_gpus_ == job_.gpus && readings_.coverage_ppm >= settings_.min_coverage_ppm)
            readings_.gpu_energy_joules = saturated(Wide{power_mw_} * *job_.elapsed_s / 1000);
        readings_.gpu_unmeasured = reason();
        // Without any utilization, as in nvidia-smi's view of a MIG card, the peak of memory still stands.
        if (readings_.gpu_unmeasured != Unmeasured::none && !readings_.watches.empty()) gpus.clear();
        if (has_errors_ || std::ssize(readings_.watches) < *job_.gpus) readings_.watches.clear();
    }

private:
    bool is_enough(Wide part, Wide whole) const { return part * full_ppm >= whole * settings_.min_coverage_ppm; }

    Unmeasured reason() const {
        if (has_errors_) return Unmeasured::exporter_error;
        if (std::ssize(readings_.watches) < *job_.gpus) return Unmeasured::unknown_gpu;
        if (readings_.coverage_ppm < settings_.min_coverage_ppm) return Unmeasured::low_coverage;
        if (has_dark_gpu_) return Unmeasured::unknown_gpu;
        return is_contradicted_ ? Unmeasured::contradicted : Unmeasured::none;
    }

    // A GPU can be in both an nvidia-smi log and an exporter's. The one that covers more gives the figures, and work in
    // either counts.
    GpuRun best_of(Entries entries) const {
        GpuRun best;
        GpuRun most;
        const SeriesKey& key = entries.front().series->key;
        while (!entries.empty()) {
            const Entries files = take_alike(
                entries, [](const GpuSums& each) { return std::tie(each.series->key.format, each.series->key.gpu); });
            for (const bool by_node : {false, true}) {
                if (by_node && !by_node_) continue;
                const GpuRun run = merge(files, by_node);
                most.other_work_ms = std::max({most.other_work_ms, run.other_work_ms, run.utilized_ms()});
                most.other_work_samples = std::max(most.other_work_samples, run.other_work_samples);
                keep_max(most.watch.last_busy, run.watch.last_busy);
                if (run.covered_ms > best.covered_ms || (best.covered_ms == 0 && run.reading.used_bytes)) best = run;
            }
        }
        best.other_work_ms = most.other_work_ms;
        best.other_work_samples = most.other_work_samples;
        best.watch.last_busy = most.watch.last_busy;
        best.reading.node = key.node;
        best.reading.name = key.gpu;
        return best;
    }

    std::int64_t bridged(std::int64_t gap_ms) const {
        return gap_ms > 0 && gap_ms <= settings_.max_gap_s * 1000 ? gap_ms : 0;
    }

    // `files` are one series', in time order.
    GpuRun merge(Entries files, bool by_node) const {
        GpuRun run;
        std::int64_t power_samples = 0;
        std::int64_t sum_mw = 0;
        std::int64_t reached_ms = *job_.start * 1000;
        run.watch.unbroken_since = *job_.start;
        for (const GpuSums& file : files) {
            const JobSums& sums = *file.sums;
            if (by_node ? !sums.by_node : !sums.by_label) continue;
            keep_max(run.reading.used_bytes, sums.max_used_bytes);
            keep_max(run.reading.total_bytes, file.series->total_bytes);
            if (sums.last_busy_ms != no_time) keep_max(run.watch.last_busy, sums.last_busy_ms / 1000);
            run.other_work_ms += sums.other_work_ms;
            run.other_work_samples += sums.other_work_samples;
            if (sums.samples == 0) continue;
            run.samples += sums.samples;
            run.sum_ppm += sums.sum_ppm;
            run.exporter_errors += sums.exporter_errors;
            power_samples += sums.power_samples;
            sum_mw += sums.sum_mw;
            if (sums.unbroken_since_ms > sums.first_ms || sums.first_ms - reached_ms > settings_.max_gap_s * 1000)
                run.watch.unbroken_since = sums.unbroken_since_ms / 1000;
            run.watch.last_seen = sums.last_ms / 1000;
            run.covered_ms += bridged(sums.first_ms - reached_ms) + sums.covered_ms;
            reached_ms = std::max(reached_ms, sums.last_ms);
        }
        if (run.samples == 0) return run;
        run.covered_ms += bridged(job_.run_end() * 1000 - reached_ms);
        run.reading.utilization_ppm = (run.sum_ppm + run.samples / 2) / run.samples;
        if (settings_.sums_power && 2 * power_samples > run.samples && !files.front().series->key.is_part_of_card())
            run.power_mw = sum_mw / power_samples;
        return run;
    }

    const Job& job_;
    bool by_node_;
    const TelemetrySettings& settings_;
    TelemetryReadings& readings_;
    std::int64_t run_ms_;
    Wide covered_ms_ = 0;
    std::int64_t powered_gpus_ = 0;
    std::int64_t power_mw_ = 0;
    bool is_contradicted_ = false;
    bool has_errors_ = false;
    bool has_dark_gpu_ = false;  // one whose samples cover less than half of what they should
};

}  // namespace

void add_gpu_readings(const Job& job, Entries entries, bool by_node, const TelemetrySettings& settings,
                      TelemetryReadings& readings) {
    GpuJudge judge{job, by_node, settings, readings};
    while (!entries.empty()) {
        Entries node = take_alike(entries, [](const GpuSums& each) { return std::string_view{each.series->key.node}; });
        identify_gpus(node);
        while (!node.empty()) judge.add_gpu(take_alike(node, std::mem_fn(&GpuSums::identity)));
    }
    judge.finish();
}

}  // namespace sluice
