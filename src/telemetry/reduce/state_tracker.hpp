// Follows one GPU through one file, in bounded memory, to its GpuState; and joins the states of several files.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/gpu_state.hpp"
#include "telemetry/records.hpp"

namespace sluice {

// All that one poll says of one GPU.
struct GpuSnapshot {
    std::int64_t time_ms = no_time;
    Maybe utilization_ppm = {};
    Maybe used_bytes = {};
    bool has_job = false;
    bool has_process = false;
    bool drives_display = false;
    std::string_view pod = {};  // "namespace/name"
    Maybe engine_ppm = {};      // stands in for a utilization that is unknown
    Maybe activity_ppm = {};    // of the busiest of its other units
    Maybe power_mw = {};
};

class StateTracker {
public:
    void add(const GpuSnapshot& snapshot, std::int64_t max_gap_s);
    bool is_empty() const { return !has_samples_; }
    std::int64_t last_ms() const { return has_samples_ ? state_.last_seen * 1000 : no_time; }
    GpuState state() const;

private:
    void add_utilization(std::int64_t time, Maybe ppm);
    void add_memory(std::int64_t time, Maybe bytes);

    GpuState state_;
    bool has_samples_ = false;
    bool is_busy_ = false;
    Maybe last_busy_;
    std::int64_t held_bytes_ = 0;  // the least since `held_since`
    // Rising steps of bytes, each with the time since which no sample was below it.
    std::vector<std::pair<std::int64_t, std::int64_t>> memory_steps_;
};

// One state for each GPU, by node and GPU. `states` are those of single files, with each GPU under one name.
std::vector<GpuState> join_states(std::vector<std::pair<TelemetryFormat, GpuState>> states, std::int64_t max_gap_s);

}  // namespace sluice
