#include "telemetry/reduce/sum_bins.hpp"

#include <algorithm>
#include <tuple>

#include "base/numbers.hpp"
#include "model/profile.hpp"

namespace sluice {
namespace {

// Decades. A longer run is a damaged record, and its step would not fit.
constexpr std::int64_t longest_binned_run_s = std::int64_t{1} << 30;

}  // namespace

void SumBin::add(const SumBin& other, BinRule rule) {
    work |= other.work;
    if (rule == BinRule::sum) {
        weight = saturated(Wide{weight} + other.weight);
        value = saturated(std::max<Wide>(0, Wide{value} + other.value));
    } else if (rule == BinRule::peak) {
        weight = std::max(weight, other.weight);
        value = std::max(value, other.value);
    } else if (std::tie(weight, value) < std::tie(other.weight, other.value)) {
        weight = other.weight;
        value = other.value;
    }
}

void SumBins::add(std::int64_t number, const SumBin& bin, BinRule rule) {
    if (bins.empty() || number < first) {
        if (!bins.empty()) bins.insert(bins.begin(), static_cast<std::size_t>(first - number), SumBin{});
        first = static_cast<std::int32_t>(number);
    }
    const auto place = static_cast<std::size_t>(number - first);
    if (place >= bins.size()) bins.resize(place + 1);
    bins[place].add(bin, rule);
}

BinGrid::BinGrid(std::int64_t start_s, std::int64_t end_s, bool is_running) : start_ms_{start_s * 1000} {
    const std::int64_t run_s = end_s - start_s;
    if (run_s <= 0 || run_s > longest_binned_run_s) return;
    step_s_ = least_profile_step_s;
    while (step_s_ * most_profile_bins < run_s) step_s_ *= 2;
    if (is_running) first_recent_ = std::max<std::int64_t>(0, (run_s - 1) / recent_step_s + 1 - most_recent_bins);
}

std::int64_t BinGrid::next_edge_ms(std::int64_t time_ms) const {
    if (step_s_ == 0) return never;
    const auto next = [&](std::int64_t step_ms) { return (time_ms - start_ms_) / step_ms * step_ms + step_ms; };
    const std::int64_t edge_ms = next(step_s_ * 1000);
    if (!has_recent()) return start_ms_ + edge_ms;
    return start_ms_ + std::min(edge_ms, std::max(next(recent_step_s * 1000), first_recent_ * recent_step_s * 1000));
}

void BinGrid::add(BinnedSums& sums, std::int64_t time_ms, const SumBin& bin, BinRule rule) const {
    if (step_s_ == 0) return;
    sums.whole.step_s = static_cast<std::int32_t>(step_s_);
    sums.whole.add((time_ms - start_ms_) / (step_s_ * 1000), bin, rule);
    const std::int64_t number = (time_ms - start_ms_) / (recent_step_s * 1000);
    if (number < first_recent_) return;
    sums.recent.step_s = recent_step_s;
    sums.recent.add(number, bin, rule);
}

void BinGrid::add(BinnedSums& sums, const BinnedSums& other, BinRule rule) const {
    if (step_s_ == 0) return;
    const auto take = [&](SumBins& into, const SumBins& from, std::int64_t step_s, std::int64_t first,
                          std::int64_t most) {
        if (from.step_s > step_s) return;
        std::int64_t from_s = std::int64_t{from.first} * from.step_s;
        for (const SumBin& bin : from.bins) {
            const std::int64_t number = from_s / step_s;
            from_s += from.step_s;
            if (bin == SumBin{} || number < first || number - first >= most) continue;
            into.step_s = static_cast<std::int32_t>(step_s);
            into.add(number, bin, rule);
        }
    };
    take(sums.whole, other.whole, step_s_, 0, most_profile_bins);
    take(sums.recent, other.recent, recent_step_s, first_recent_, most_recent_bins);
}

}  // namespace sluice
