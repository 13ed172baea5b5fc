// What the two richer sources say about one job: its Jobstats summary, and the telemetry attributed to it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"
#include "model/profile.hpp"
#include "model/unmeasured.hpp"

namespace sluice {

struct GpuReading {
    Maybe utilization_ppm;  // the mean over the job
    Maybe used_bytes;       // the peak
    Maybe total_bytes;
    std::string_view node = {};
    std::string_view name = {};

    // Without the names, which only `sluice explain` shows.
    template <class Archive>
    void serialize(Archive& archive) {
        archive(utilization_ppm, used_bytes, total_bytes);
    }
};

struct SummaryNode {
    std::string_view name;
    Maybe cores;
    Maybe cpu_ms;
    Maybe used_bytes;
    Maybe total_bytes;
    bool has_gpu_utilization = false;
    bool has_gpu_used_memory = false;
    bool has_gpu_total_memory = false;

    // All but the name, which OwnedSummary keeps.
    template <class Archive>
    void serialize(Archive& archive) {
        archive(cores, cpu_ms, used_bytes, total_bytes, has_gpu_utilization, has_gpu_used_memory, has_gpu_total_memory);
    }
};

struct Summary {
    std::vector<SummaryNode> nodes;
    std::vector<GpuReading> gpus;  // of all nodes
    Maybe span_s;                  // the time that it is about
};

// A summary that did not come from the input, and holds its own names.
struct OwnedSummary {
    std::vector<std::string> node_names;
    Summary figures;

    // Into `view`, whose names then point here.
    const Summary& lend(Summary& view) const {
        view = figures;
        for (std::size_t i = 0; i < view.nodes.size(); ++i) view.nodes[i].name = node_names.at(i);
        return view;
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(node_names, figures.nodes, figures.gpus);
    }
};

// When one GPU was watched and when it worked, in epoch seconds.
struct GpuWatch {
    std::int64_t unbroken_since = 0;  // no gap in the samples after this
    std::int64_t last_seen = 0;
    Maybe last_busy;  // in any signal
};

// Jobstats keeps tenths of a second, so less than this is what it would record as no CPU time.
constexpr std::int64_t idle_cpu_ms = 50;

struct CpuReading {
    std::int64_t used_ms = 0;
    Maybe idle_nodes;
    bool is_sampled = false;  // a sum of samples, which misses each step's first and last moments
    bool is_partial = false;  // it misses too much to judge the job by

    template <class Archive>
    void serialize(Archive& archive) {
        archive(used_ms, idle_nodes, is_sampled, is_partial);
    }
};

struct TelemetryReadings {
    std::vector<GpuWatch> watches;  // whatever the coverage
    std::vector<GpuReading> gpus;   // empty if the samples cover too little of the job
    Maybe coverage_ppm;             // of the elapsed time times the job's GPUs
    Maybe gpu_energy_joules;
    std::optional<CpuReading> cpu;
    Maybe memory_bytes;  // the sum of the nodes' peaks
    // Of all its nodes, if it had them to itself.
    Maybe sent_bytes;
    Maybe received_bytes;
    bool traffic_is_by_cards = false;    // and so includes RDMA
    bool memory_includes_cache = false;  // and so is an upper bound
    // The least work that its own samples show in any signal, summed over its GPUs, whatever the coverage.
    std::int64_t gpu_work_ms = 0;
    // Why `gpus` is empty or `cpu` is absent, though there is telemetry of the job's nodes.
    Unmeasured gpu_unmeasured = Unmeasured::none;
    Unmeasured cpu_unmeasured = Unmeasured::none;
    std::optional<JobProfile> profile;  // only with `gpus`, and in a run that asks for profiles
    std::string sums;  // for a store: what all this follows from, as telemetry/reduce/packed_sums.hpp packs it

    // Keeps the vectors' memory.
    void clear() {
        watches.clear();
        gpus.clear();
        cpu.reset();
        profile.reset();
        sums.clear();
        traffic_is_by_cards = memory_includes_cache = false;
        gpu_work_ms = 0;
        gpu_unmeasured = cpu_unmeasured = Unmeasured::none;
        coverage_ppm = gpu_energy_joules = memory_bytes = sent_bytes = received_bytes = std::nullopt;
    }

    // Takes each measure that `other` has more of. False if there is none.
    bool improve(const TelemetryReadings& other);

    // What a store keeps.
    template <class Archive>
    void serialize(Archive& archive) {
        archive(gpus, coverage_ppm, gpu_energy_joules, cpu, memory_bytes, sent_bytes, received_bytes,
                traffic_is_by_cards, memory_includes_cache, gpu_work_ms, gpu_unmeasured, cpu_unmeasured, sums);
    }
};

}  // namespace sluice
