#include "model/stall.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "model/job.hpp"

namespace sluice {
namespace {

constexpr std::int64_t spinning_ppm = 50 * percent_ppm;
constexpr std::int64_t working_tensor_ppm = 5 * percent_ppm;
constexpr std::int64_t quiet_tensor_ppm = 2 * percent_ppm;
constexpr std::int64_t working_sm_ppm = 30 * percent_ppm;
constexpr std::int64_t fallen_power_pct = 60;
// For each node. Logins, monitoring and keep-alives stay below it, and a checkpoint does not.
constexpr std::int64_t moving_bytes_per_s = 1'000'000;
constexpr std::int64_t least_baseline_s = 1200;
constexpr std::int64_t most_unsampled_s = 300;
// A bin with more of the usual tensor activity than this had no pause, as far as anyone can tell.
constexpr std::int64_t dip_pct = 80;

// The job in one bin. Its signs are those of the most active GPU, so that work on any of them spares it.
struct Slice {
    std::int64_t from_s = 0, until_s = 0;
    std::int64_t bin_until_s = 0;  // later than `until_s` if finer bins follow within it
    bool is_sampled = true;        // on every GPU
    bool is_spinning = false;
    Maybe tensor_ppm = {}, sm_ppm = {}, power_mw = {}, bytes_per_s = {};

    std::int64_t length_s() const { return until_s - from_s; }
};

Slice slice_of(const ProfileBins& bins, std::size_t bin) {
    Slice slice{bins.from_s(bin), bins.until_s(bin), bins.until_s(bin)};
    bool has_power = true;
    for (const GpuProfile& gpu : bins.gpus) {
        const GpuBin& each = gpu.bins.at(bin);
        slice.is_sampled &= each.utilization_ppm && each.tensor_ppm;
        // The rank that died leaves its GPU idle while the others wait for it.
        slice.is_spinning |= each.utilization_ppm >= spinning_ppm;
        has_power &= each.power_mw.has_value();
        keep_max(slice.tensor_ppm, each.tensor_ppm);
        keep_max(slice.sm_ppm, each.sm_ppm);
        keep_max(slice.power_mw, each.power_mw);
    }
    if (!has_power) slice.power_mw.reset();
    slice.bytes_per_s = bins.job.at(bin).network_bytes_per_s;
    return slice;
}

// The whole job, as finely as it is known.
std::vector<Slice> slices_of(const JobProfile& profile) {
    const std::int64_t fine_from_s = profile.recent.size() > 0 ? profile.recent.start_s : profile.whole.end_s;
    std::vector<Slice> slices;
    for (std::size_t bin = 0; bin < profile.whole.size() && profile.whole.from_s(bin) < fine_from_s; ++bin) {
        Slice& slice = slices.emplace_back(slice_of(profile.whole, bin));
        slice.until_s = std::min(slice.until_s, fine_from_s);
    }
    for (std::size_t bin = 0; bin < profile.recent.size(); ++bin) slices.push_back(slice_of(profile.recent, bin));
    return slices;
}

// The median over the time in which the job worked. Unknown if that is too little.
Maybe usual(std::span<const Slice> slices, Maybe Slice::*sign) {
    std::vector<std::pair<std::int64_t, std::int64_t>> values;
    std::int64_t total_s = 0;
    for (const Slice& slice : slices) {
        if (slice.tensor_ppm < working_tensor_ppm || !(slice.*sign)) continue;
        values.emplace_back(*(slice.*sign), slice.length_s());
        total_s += slice.length_s();
    }
    if (total_s < least_baseline_s) return std::nullopt;
    std::sort(values.begin(), values.end());
    std::int64_t so_far_s = 0;
    return std::find_if(values.begin(), values.end(),
                        [&](const auto& value) { return 2 * (so_far_s += value.second) > total_s; })
        ->first;
}

class Baseline {
public:
    Baseline(std::span<const Slice> slices, std::int64_t nodes, bool is_by_cards)
        : tensor_ppm_{usual(slices, &Slice::tensor_ppm)},
          sm_ppm_{usual(slices, &Slice::sm_ppm)},
          power_mw_{usual(slices, &Slice::power_mw)},
          bytes_per_s_{is_by_cards && nodes > 1 ? usual(slices, &Slice::bytes_per_s) : Maybe{}},
          moving_{moving_bytes_per_s * nodes} {}

    bool has_power() const { return power_mw_ > 0; }
    bool has_traffic() const { return bytes_per_s_.has_value(); }
    bool can_tell() const { return tensor_ppm_ && (has_traffic() ? bytes_per_s_ >= moving_ : has_power()); }

    bool has_all_signs(const Slice& slice) const {
        return slice.is_sampled && (slice.power_mw || !has_power()) && (slice.bytes_per_s || !has_traffic());
    }

    // In any of the signs that it has.
    bool shows_work(const Slice& slice) const {
        return slice.tensor_ppm > std::min(quiet_tensor_ppm, *tensor_ppm_ / 10) ||
               slice.sm_ppm > std::max(working_sm_ppm, sm_ppm_.value_or(0) / 2) ||
               (has_power() && slice.power_mw > *power_mw_ * fallen_power_pct / 100) ||
               slice.bytes_per_s > (has_traffic() ? std::min(moving_, *bytes_per_s_ / 20) : moving_);
    }

    bool is_as_usual(const Slice& slice) const { return slice.tensor_ppm >= *tensor_ppm_ * dip_pct / 100; }

    // How much of a bin's time a pause may have taken, beside the stall that began at `since_s`.
    std::int64_t paused_s(const Slice& slice, std::int64_t since_s) const {
        if (!slice.tensor_ppm || !slice.is_spinning) return 0;
        const std::int64_t bin_s = slice.bin_until_s - slice.from_s;
        std::int64_t lacking_s = bin_s * (*tensor_ppm_ - *slice.tensor_ppm) / *tensor_ppm_;
        // A pause lowers the power too, unlike other work.
        if (has_power() && slice.power_mw)
            lacking_s = std::min(lacking_s,
                                 bin_s * 100 * (*power_mw_ - *slice.power_mw) / *power_mw_ / (100 - fallen_power_pct));
        return std::clamp(lacking_s - std::max<std::int64_t>(0, slice.bin_until_s - since_s), {}, slice.length_s());
    }

private:
    Maybe tensor_ppm_, sm_ppm_, power_mw_, bytes_per_s_;
    std::int64_t moving_;
};

// Of the pauses after which the job worked again. One may fill some bins, and parts of the bin on either side.
std::int64_t longest_pause_s(std::span<const Slice> slices, const Baseline& baseline, std::int64_t since_s) {
    std::int64_t longest_s = 0;
    std::int64_t open_s = 0;
    bool has_begun = false;
    const auto is_at_work = [&](const Slice& slice) {
        return slice.until_s <= since_s && slice.tensor_ppm >= working_tensor_ppm;
    };
    // The stall itself began in the last bin with work.
    const auto last = std::find_if(slices.rbegin(), slices.rend(), is_at_work);
    for (const Slice& slice : std::span{slices.begin(), last.base()}) {
        const bool is_whole = baseline.is_as_usual(slice) || !has_begun || &slice == &*last;
        const std::int64_t paused_s = is_whole ? 0 : baseline.paused_s(slice, since_s);
        open_s += paused_s;
        if (!is_at_work(slice)) continue;
        longest_s = std::max(longest_s, std::exchange(open_s, paused_s));
        has_begun = true;
    }
    return longest_s;
}

}  // namespace

Stall find_stall(const JobProfile& profile, std::int64_t nodes, std::int64_t least_s) {
    const std::vector<Slice> slices = slices_of(profile);
    const Baseline baseline{slices, std::max<std::int64_t>(1, nodes), profile.traffic_is_by_cards};
    const auto last =
        std::find_if(slices.rbegin(), slices.rend(), [&](const Slice& slice) { return baseline.has_all_signs(slice); });
    if (!baseline.can_tell() || last == slices.rend()) return {};

    Stall stall{Stall::Verdict::working, last->until_s, last->until_s, baseline.has_power(), baseline.has_traffic()};
    for (auto slice = slices.rbegin(); slice != slices.rend() && !baseline.shows_work(*slice); ++slice) {
        if (!baseline.has_all_signs(*slice)) continue;
        if (!slice->is_spinning || stall.since_s - slice->until_s > most_unsampled_s) break;
        stall.since_s = slice->from_s;
    }
    if (stall.length_s() == 0) return stall;

    const std::int64_t pause_s = longest_pause_s(slices, baseline, stall.since_s);
    const std::int64_t unseen_pause_s = 2 * profile.whole.step_s * (100 - dip_pct) / 100;
    if (stall.length_s() < std::max(least_s, unseen_pause_s)) {
        stall.verdict = Stall::Verdict::too_short;
    } else if (pause_s >= least_s * dip_pct / 100 || stall.length_s() < 2 * pause_s) {
        stall.verdict = Stall::Verdict::recovered_before;
    } else {
        stall.verdict = Stall::Verdict::stalled;
    }
    return stall;
}

}  // namespace sluice
