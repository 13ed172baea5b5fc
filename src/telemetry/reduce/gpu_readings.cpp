#include "telemetry/reduce/gpu_readings.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "telemetry/reduce/alike.hpp"
#include "telemetry/signals.hpp"

namespace sluice {
namespace {

struct NamedSums {
    const GpuSums* sums = nullptr;
    std::string_view identity = {};  // the same for one GPU in every format
};

using Entries = std::span<NamedSums>;

// A GPU is known by its UUID, since one format's index can be another's minor number. A series without one takes that
// of a series with its name.
void identify_gpus(Entries node) {
    for (NamedSums& entry : node) {
        const SeriesKey& key = entry.sums->key;
        const auto has_its_uuid = [&](const NamedSums& other) {
            return !other.sums->key.uuid.empty() && other.sums->key.gpu == key.gpu;
        };
        const auto namesake = key.uuid.empty() ? std::find_if(node.begin(), node.end(), has_its_uuid) : node.end();
        const std::string& uuid = namesake == node.end() ? key.uuid : namesake->sums->key.uuid;
        entry.identity = uuid.empty() || key.is_part_of_card() ? key.gpu : uuid;
    }
    std::ranges::sort(node, {}, [](const NamedSums& entry) {
        return std::tie(entry.identity, entry.sums->key.format, entry.sums->key.gpu, entry.sums->key.uuid);
    });
}

const SignalSums& utilization_in(const GpuSums& gpu, const SampleSums& sums) {
    const SignalSums& utilized = sums[GpuSignal::utilization];
    const SignalSums& active = sums[GpuSignal::engine];
    if (!gpu.shows_utilization && gpu.key.is_part_of_card()) return active;
    return engine_stands_in(utilized.total, utilized.samples, active.total, active.samples) ? active : utilized;
}

std::int64_t part_of_time(std::int64_t ms, Wide part, Wide whole) {
    return whole > 0 ? saturated(ms * part / whole) : 0;
}

// One GPU from a job's start to its end.
struct GpuUse {
    GpuReading reading;
    GpuWatch watch;
    GpuSources sources;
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
        GpuUse gpu = best_of(entries);
        readings_.gpu_work_ms += std::max(gpu.utilized_ms(), gpu.other_work_ms);
        if (gpu.reading.utilization_ppm || gpu.reading.used_bytes) readings_.gpus.push_back(gpu.reading);
        if (!gpu.reading.utilization_ppm) return;
        readings_.watches.push_back(gpu.watch);
        sources_.push_back(std::move(gpu.sources));
        covered_ms_ += gpu.covered_ms;
        powered_gpus_ += gpu.power_mw ? 1 : 0;
        power_mw_ += gpu.power_mw.value_or(0);
        is_contradicted_ |= gpu.has_contradiction();
        has_errors_ |= gpu.exporter_errors > 0 && !is_enough(gpu.samples - gpu.exporter_errors, gpu.samples);
        has_sparse_gpu_ |= !is_enough(2 * Wide{gpu.covered_ms}, run_ms_);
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

    std::vector<GpuSources> take_sources() { return std::move(sources_); }

private:
    bool is_enough(Wide part, Wide whole) const { return part * full_ppm >= whole * settings_.min_coverage_ppm; }

    Unmeasured reason() const {
        if (has_errors_) return Unmeasured::exporter_error;
        if (std::ssize(readings_.watches) < *job_.gpus) return Unmeasured::unknown_gpu;
        if (readings_.coverage_ppm < settings_.min_coverage_ppm) return Unmeasured::low_coverage;
        if (has_sparse_gpu_) return Unmeasured::unknown_gpu;
        return is_contradicted_ ? Unmeasured::contradicted : Unmeasured::none;
    }

    // A GPU can be in both an nvidia-smi log and an exporter's. The one that covers more gives the figures, and work in
    // either counts.
    GpuUse best_of(Entries entries) const {
        GpuUse best;
        GpuUse most;
        const SeriesKey& key = entries.front().sums->key;
        for (const NamedSums& entry : entries) {
            for (const SampleSums* sums : {&entry.sums->by_label, &entry.sums->by_node}) {
                if (sums->samples() == 0 || (sums == &entry.sums->by_node && !by_node_)) continue;
                const GpuUse use = use_of(*entry.sums, *sums);
                most.sources.all.push_back(sums);
                most.other_work_ms = std::max({most.other_work_ms, use.other_work_ms, use.utilized_ms()});
                most.other_work_samples = std::max(most.other_work_samples, use.other_work_samples);
                keep_max(most.watch.last_busy, use.watch.last_busy);
                if (use.covered_ms > best.covered_ms || (best.covered_ms == 0 && use.reading.used_bytes)) best = use;
            }
        }
        best.other_work_ms = most.other_work_ms;
        best.other_work_samples = most.other_work_samples;
        best.watch.last_busy = most.watch.last_busy;
        best.sources.all = std::move(most.sources.all);
        best.sources.key = &key;
        best.reading.node = key.node;
        best.reading.name = key.gpu;
        return best;
    }

    GpuUse use_of(const GpuSums& gpu, const SampleSums& sums) const {
        const SignalSums& busy = utilization_in(gpu, sums);
        const SignalSums& power = sums[GpuSignal::power];
        const Interval span{*job_.start * 1000, job_.run_end() * 1000};
        const std::int64_t max_gap_ms = settings_.max_gap_s * 1000;
        GpuUse use;
        use.sources = {nullptr, &busy, &sums};
        if (sums[GpuSignal::memory].samples > 0) use.reading.used_bytes = sums[GpuSignal::memory].total << 10;
        use.reading.total_bytes = gpu.total_bytes;
        add_other_work(sums, busy, use);
        if (busy.samples == 0 || busy.spans.empty()) return use;
        use.samples = busy.samples;
        use.sum_ppm = busy.total;
        use.exporter_errors = sums.errors;
        use.covered_ms = busy.covered_ms(span, max_gap_ms);
        use.watch.unbroken_since = std::max(busy.unbroken_since_ms(span, max_gap_ms), sums.last_error_ms + 1000) / 1000;
        use.watch.last_seen = busy.spans.back().last_ms / 1000;
        use.reading.utilization_ppm = (use.sum_ppm + use.samples / 2) / use.samples;
        if (settings_.sums_power && 2 * power.samples > use.samples && !gpu.key.is_part_of_card())
            use.power_mw = power.total / power.samples;
        return use;
    }

    // What the signals other than utilization show: the most work of any one, and the samples in which it did.
    void add_other_work(const SampleSums& sums, const SignalSums& busy, GpuUse& use) const {
        const SignalSums& activity = sums[GpuSignal::activity];
        const SignalSums& power = sums[GpuSignal::power];
        const SignalSums& polls = busy.samples > 0 ? busy : sums[GpuSignal::memory];
        const std::int64_t max_gap_ms = settings_.max_gap_s * 1000;
        const std::int64_t last_busy_ms = std::max(
            {busy.last_busy_ms, sums[GpuSignal::utilization].last_busy_ms, activity.last_busy_ms, power.last_busy_ms});
        if (last_busy_ms != no_time) use.watch.last_busy = last_busy_ms / 1000;
        use.other_work_samples = std::max(activity.samples, power.busy_samples);
        use.other_work_ms = std::max(part_of_time(polls.covered_ms(max_gap_ms), activity.total,
                                                  Wide{full_ppm} * std::max(polls.samples, activity.samples)),
                                     part_of_time(power.covered_ms(max_gap_ms), power.busy_samples, power.samples));
    }

    const Job& job_;
    bool by_node_;
    const TelemetrySettings& settings_;
    TelemetryReadings& readings_;
    std::int64_t run_ms_;
    std::vector<GpuSources> sources_;
    Wide covered_ms_ = 0;
    std::int64_t powered_gpus_ = 0;
    std::int64_t power_mw_ = 0;
    bool is_contradicted_ = false;
    bool has_errors_ = false;
    bool has_sparse_gpu_ = false;  // one whose samples cover less than half of what they should
};

}  // namespace

std::vector<GpuSources> add_gpu_readings(const Job& job, std::span<const GpuSums> gpus, bool by_node,
                                         const TelemetrySettings& settings, TelemetryReadings& readings) {
    GpuJudge judge{job, by_node, settings, readings};
    std::vector<NamedSums> named;
    named.reserve(gpus.size());
    for (const GpuSums& gpu : gpus) named.push_back({&gpu});
    const auto node_of = [](const NamedSums& each) { return std::string_view{each.sums->key.node}; };
    for_each_alike(Entries{named}, node_of, [&](Entries node) {
        identify_gpus(node);
        for_each_alike(node, &NamedSums::identity, [&](Entries gpu) { judge.add_gpu(gpu); });
    });
    judge.finish();
    return judge.take_sources();
}

}  // namespace sluice
