#include "telemetry/reduce/profile_readings.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "model/host_list.hpp"

namespace sluice {
namespace {

using BinPart = SumBins BinnedSums::*;

// The format that gave the utilization can lack a signal that another has.
const SignalSums& best_signal(const GpuSources& gpu, GpuSignal signal) {
    const SignalSums* best = &(*gpu.chosen)[signal];
    if (best->samples > 0) return *best;
    for (const SampleSums* sums : gpu.all) {
        if ((*sums)[signal].samples > best->samples) best = &(*sums)[signal];
    }
    return *best;
}

Maybe bin_mean(SumBin bin, std::int64_t unit) {
    return bin.weight > 0 ? Maybe{saturated((Wide{bin.value} * unit + bin.weight / 2) / bin.weight)} : Maybe{};
}

// The engine's activity is among `activity`, without the little that an idle GPU reads.
constexpr std::array<GpuSignal, 3> signals_of_work{GpuSignal::utilization, GpuSignal::power, GpuSignal::activity};

GpuProfile gpu_profile(const GpuSources& gpu, BinPart part, std::int64_t first, std::size_t count) {
    GpuProfile profile{gpu.key->node, gpu.key->gpu, std::vector<GpuBin>(count)};
    const auto bins_of = [&](GpuSignal signal) { return &(best_signal(gpu, signal).bins.*part); };
    const SumBins* sm = bins_of(GpuSignal::sm);
    const SumBins* tensor = bins_of(GpuSignal::tensor);
    const SumBins* memory = bins_of(GpuSignal::memory);
    const SumBins* power = bins_of(GpuSignal::power);
    std::int64_t number = first;
    for (GpuBin& bin : profile.bins) {
        bin.utilization_ppm = bin_mean((gpu.utilization->bins.*part)[number], 1);
        bin.sm_ppm = bin_mean((*sm)[number], unit_bin_ppm);
        bin.tensor_ppm = bin_mean((*tensor)[number], unit_bin_ppm);
        bin.used_bytes = bin_mean((*memory)[number], memory_bin_kib * 1024);
        if (!gpu.key->is_part_of_card()) bin.power_mw = bin_mean((*power)[number], 1);
        for (const SampleSums* sums : gpu.all) {
            for (const GpuSignal signal : signals_of_work)
                bin.has_work |= ((*sums)[signal].bins.*part)[number].work != 0;
        }
        ++number;
    }
    return profile;
}

class Profiler {
public:
    Profiler(const Job& job, std::vector<GpuSources> gpus, std::span<const NodeSums> nodes,
             const TelemetrySettings& settings)
        : gpus_{std::move(gpus)},
          settings_{settings},
          grid_{grid_of(job)},
          run_{*job.start * 1000, job.run_end() * 1000},
          max_gap_ms_{settings.max_gap_s * 1000} {
        std::ranges::stable_sort(gpus_, {},
                                 [](const GpuSources& gpu) { return std::tie(gpu.key->node, gpu.key->gpu); });
        gather_nodes(nodes, std::max(job.nodes, count_hosts(job.node_list)));
    }

    JobProfile make() const {
        JobProfile profile;
        if (grid_.step_s() > 0) profile.whole = bins(&BinnedSums::whole, grid_.step_s(), 0);
        if (grid_.has_recent()) profile.recent = bins(&BinnedSums::recent, recent_step_s, grid_.first_recent());
        profile.traffic_is_by_cards = traffic_is_by_cards_;
        profile.sm_ppm = mean_ppm(GpuSignal::sm);
        profile.tensor_ppm = mean_ppm(GpuSignal::tensor);
        add_idle_ends(profile);
        return profile;
    }

private:
    void gather_nodes(std::span<const NodeSums> nodes, Maybe count) {
        std::map<std::string_view, bool> has_card_by_node;
        for (const NodeSums& sums : nodes) {
            if (sums.kind == NodeSums::Kind::cgroup && !sums.has_restarted)
                grid_.add(cgroups_[sums.node], sums.bins, sums.bin_rule());
            if (sums.kind != NodeSums::Kind::port) continue;
            grid_.add(ports_[{sums.node, sums.part}], sums.bins, sums.bin_rule());
            has_card_by_node[sums.node] |= sums.is_by_card;
        }
        if (std::ssize(cgroups_) != count) cgroups_.clear();
        if (std::ssize(has_card_by_node) != count) ports_.clear();
        traffic_is_by_cards_ =
            !ports_.empty() && std::ranges::all_of(has_card_by_node, [](const auto& node) { return node.second; });
    }

    ProfileBins bins(BinPart part, std::int64_t step_s, std::int64_t first) const {
        ProfileBins bins{run_.from_ms / 1000 + first * step_s, run_.until_ms / 1000, step_s};
        const std::int64_t end = (run_.length_ms() / 1000 + step_s - 1) / step_s;
        for (std::int64_t number = first; number < end; ++number)
            bins.job.push_back({busy_millicores(part, step_s, number), network_bytes_per_s(part, number)});
        for (const GpuSources& gpu : gpus_) bins.gpus.push_back(gpu_profile(gpu, part, first, bins.size()));
        return bins;
    }

    // From the last reading before the bin to the last one in it. The counter starts at 0 with the job.
    Maybe busy_millicores(BinPart part, std::int64_t step_s, std::int64_t number) const {
        if (cgroups_.empty()) return std::nullopt;
        Wide sum = 0;
        for (const auto& [node, cgroup] : cgroups_) {
            const SumBin last = (cgroup.*part)[number];
            std::int64_t earlier = number - 1;
            while (earlier >= (cgroup.*part).first && (cgroup.*part)[earlier].weight == 0) --earlier;
            const SumBin before = (cgroup.*part)[earlier];
            if (last.weight <= before.weight || number * step_s * 1000 - before.weight > max_gap_ms_) return {};
            const std::int64_t span_ms = last.weight - std::max<std::int64_t>(1, before.weight);
            if (span_ms < counter_jitter_ms) return {};
            sum += std::max<Wide>(0, Wide{last.value} - before.value) * cpu_bin_ms * 1000 / span_ms;
        }
        return saturated(sum);
    }

    Maybe network_bytes_per_s(BinPart part, std::int64_t number) const {
        if (ports_.empty()) return std::nullopt;
        Wide sum = 0;
        for (const auto& [place, port] : ports_) {
            const Maybe rate = bin_mean((port.*part)[number], traffic_bin_bytes * 1000);
            if (!rate) return std::nullopt;
            sum += *rate;
        }
        return saturated(sum);
    }

    // As for the utilization, the samples must cover enough of the run, and no GPU may have far less than its share.
    Maybe mean_ppm(GpuSignal signal) const {
        const Wide needed = Wide{run_.length_ms()} * settings_.min_coverage_ppm;
        Wide covered = 0;
        Wide sum_ppm = 0;
        for (const GpuSources& gpu : gpus_) {
            const SignalSums& sums = best_signal(gpu, signal);
            const Wide own = Wide{sums.covered_ms(run_, max_gap_ms_)} * full_ppm;
            if (sums.samples == 0 || 2 * own < needed) return std::nullopt;
            covered += own;
            sum_ppm += (Wide{sums.total} + sums.samples / 2) / sums.samples;
        }
        const std::int64_t count = std::ssize(gpus_);
        return covered >= needed * count ? Maybe{saturated((sum_ppm + count / 2) / count)} : Maybe{};
    }

    void add_idle_ends(JobProfile& profile) const {
        std::int64_t first_ms = run_.until_ms;
        std::int64_t last_ms = run_.from_ms;
        std::int64_t seen_until_ms = run_.until_ms;  // from the start, on all GPUs
        std::int64_t seen_since_ms = run_.from_ms;   // to the end
        for (const GpuSources& gpu : gpus_) {
            for (const SampleSums* sums : gpu.all) {
                for (const GpuSignal signal : signals_of_work) {
                    if ((*sums)[signal].busy_samples == 0) continue;
                    first_ms = std::min(first_ms, (*sums)[signal].first_busy_ms);
                    last_ms = std::max(last_ms, (*sums)[signal].last_busy_ms);
                }
            }
            const SignalSums& polls = *gpu.utilization;
            const bool reaches_end = run_.until_ms - polls.spans.back().last_ms <= max_gap_ms_;
            seen_until_ms = std::min(seen_until_ms, polls.unbroken_until_ms(run_, max_gap_ms_));
            seen_since_ms =
                std::max(seen_since_ms, reaches_end ? polls.unbroken_since_ms(run_, max_gap_ms_) : run_.until_ms);
            if (gpu.chosen->errors == 0) continue;
            seen_until_ms = std::min(seen_until_ms, gpu.chosen->first_error_ms);
            seen_since_ms = std::max(seen_since_ms, gpu.chosen->last_error_ms);
        }
        if (seen_until_ms >= first_ms) profile.idle_head_s = (first_ms - run_.from_ms) / 1000;
        if (seen_since_ms <= last_ms) profile.idle_tail_s = (run_.until_ms - last_ms) / 1000;
    }

    std::vector<GpuSources> gpus_;
    const TelemetrySettings& settings_;
    BinGrid grid_;
    Interval run_;
    std::int64_t max_gap_ms_;
    // Each is empty unless it has all of the job's nodes.
    std::map<std::string_view, BinnedSums> cgroups_;
    std::map<std::pair<std::string_view, std::string_view>, BinnedSums> ports_;
    bool traffic_is_by_cards_ = false;
};

}  // namespace

BinGrid grid_of(const Job& job) {
    return {*job.start, job.run_end(), job.state.phase == Phase::running};
}

JobProfile make_profile(const Job& job, std::vector<GpuSources> gpus, std::span<const NodeSums> nodes,
                        const TelemetrySettings& settings) {
    return Profiler{job, std::move(gpus), nodes, settings}.make();
}

}  // namespace sluice
