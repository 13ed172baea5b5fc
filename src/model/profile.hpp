// What a job did over time, in a bounded number of bins. A bin without a sample is unknown, never 0.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "base/numbers.hpp"

namespace sluice {

// A profile's step is the least power of two times this with which the job fits its bins.
constexpr std::int64_t least_profile_step_s = 60;
constexpr std::int64_t most_profile_bins = 32;
// The last two hours of a running job are also kept in finer bins.
constexpr std::int64_t recent_step_s = 120;
constexpr std::int64_t most_recent_bins = 60;

// One GPU in one bin. All are means but the memory, which is the peak.
struct GpuBin {
    Maybe utilization_ppm = {};
    Maybe sm_ppm = {};
    Maybe tensor_ppm = {};
    Maybe used_bytes = {};
    Maybe power_mw = {};    // unknown for a part of a card
    bool has_work = false;  // some sample shows work, in any signal

    template <class Archive>
    void serialize(Archive& archive) {
        archive(utilization_ppm, sm_ppm, tensor_ppm, used_bytes, power_mw, has_work);
    }
};

struct GpuProfile {
    std::string node;
    std::string name;
    std::vector<GpuBin> bins;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(node, name, bins);
    }
};

// The whole job in one bin. A figure is known only if it is for each of the job's nodes.
struct JobBin {
    Maybe busy_millicores = {};      // 1,000 is one CPU in full use
    Maybe network_bytes_per_s = {};  // sent and received

    template <class Archive>
    void serialize(Archive& archive) {
        archive(busy_millicores, network_bytes_per_s);
    }
};

// Bins of one width, of which the last is cut short by `end_s`. Each GPU has as many as the job.
struct ProfileBins {
    std::int64_t start_s = 0;
    std::int64_t end_s = 0;
    std::int64_t step_s = 0;
    std::vector<GpuProfile> gpus = {};  // by node and name
    std::vector<JobBin> job = {};

    std::size_t size() const { return job.size(); }
    std::int64_t from_s(std::size_t bin) const { return start_s + static_cast<std::int64_t>(bin) * step_s; }
    std::int64_t until_s(std::size_t bin) const { return std::min(end_s, from_s(bin + 1)); }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(start_s, end_s, step_s, gpus, job);
    }
};

struct JobProfile {
    ProfileBins whole;                 // from the job's start to its end, or to how far it has run
    ProfileBins recent = {};           // empty unless the job is running
    bool traffic_is_by_cards = false;  // and so includes RDMA
    // From its start to the first sample in which any GPU worked, in any signal, and from the last such sample to its
    // end. Each is unknown unless all GPUs were sampled throughout it. Both are the whole job if no GPU ever worked.
    Maybe idle_head_s = {};
    Maybe idle_tail_s = {};
    // Means over time and GPUs.
    Maybe sm_ppm = {};
    Maybe tensor_ppm = {};

    template <class Archive>
    void serialize(Archive& archive) {
        archive(whole, recent, traffic_is_by_cards, idle_head_s, idle_tail_s, sm_ppm, tensor_ppm);
    }
};

}  // namespace sluice
