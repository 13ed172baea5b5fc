#include "telemetry/reduce/state_tracker.hpp"

#include <algorithm>
#include <span>
#include <tuple>

#include <utility>
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "telemetry/reduce/alike.hpp"
#include "telemetry/signals.hpp"

namespace sluice {
namespace {

// Memory that grows by more has a live process behind it.
constexpr std::int64_t steady_bytes = 64 * mebibyte;

using FileState = std::pair<TelemetryFormat, GpuState>;

// `earlier` is of a file that began before all that `state` covers.
void reach_back(GpuState& state, const GpuState& earlier, std::int64_t max_gap_s) {
    if (earlier.first_seen >= state.first_seen || earlier.last_seen < state.first_seen - max_gap_s) return;
    const auto extend = [&](Maybe GpuState::*since, bool is_alike) {
        if (is_alike && state.*since == state.first_seen) keep_min(state.*since, earlier.*since);
    };
    extend(&GpuState::idle_since, true);
    extend(&GpuState::held_since, state.used_bytes <= earlier.used_bytes.value_or(0) + steady_bytes);
    extend(&GpuState::filled_since, state.used_bytes <= earlier.used_bytes.value_or(0) + steady_bytes);
    extend(&GpuState::pod_since, state.pod == earlier.pod);
    state.first_seen = earlier.first_seen;
}

// Any file that shows an owner counts, whatever its format.
void add_owners(GpuState& state, GpuState& other) {
    if (state.pod.empty()) state.pod = other.pod;
    if (!state.minor_number) state.minor_number = other.minor_number;
    state.drives_display = state.drives_display || other.drives_display;
    keep_max(state.labelled_until, other.labelled_until);
    keep_max(state.process_until, other.process_until);
    if (other.last_job() > state.last_job()) state.last_job() = other.last_job();
}

// A format can lack the signal in which another shows work.
void add_work(GpuState& state, const GpuState& other, std::int64_t max_gap_s) {
    keep_max(state.worked_until, other.worked_until);
    for (Maybe* since : {&state.idle_since, &state.held_since}) {
        if (!*since || other.worked_until < *since) continue;
        *since = other.worked_until >= state.last_seen - max_gap_s ? Maybe{} : other.worked_until;
    }
}

// `files` are one GPU's, the latest first.
GpuState join_files(std::span<FileState> files, std::int64_t max_gap_s) {
    const FileState* lead = &files.front();
    std::int64_t first_seen = lead->second.first_seen;
    for (const FileState& file : files) {
        first_seen = std::min(first_seen, file.second.first_seen);
        // Of the formats that reach to the end, one that shows pods.
        const bool is_current = file.second.last_seen >= files.front().second.last_seen - max_gap_s;
        if (is_current && file.first != lead->first && file.second.pod_since && !lead->second.pod_since) lead = &file;
    }
    // A job from before a file is left to the file of its time, which may show that it had other GPUs.
    for (auto& [format, file] : files) {
        if (file.first_seen == first_seen || file.job_is_running || file.jobs_until >= file.first_seen) continue;
        file.jobs_until.reset();
        file.job = file.user = "";
        file.job_had_it = false;
    }
    GpuState state = lead->second;
    for (auto& [format, other] : files) {
        add_owners(state, other);
        if (format != lead->first) continue;
        keep_min(state.least_bytes, other.least_bytes);
        reach_back(state, other, max_gap_s);
    }
    for (const auto& [format, other] : files) {
        if (format != lead->first) add_work(state, other, max_gap_s);
    }
    return state;
}

}  // namespace

// A GPU without persistence mode can read 100% once with nothing on it, so one busy sample an hour is passed over.
void StateTracker::add_utilization(std::int64_t time, Maybe ppm) {
    is_busy_ = ppm >= percent_ppm;
    if (!ppm || (is_busy_ && last_busy_ >= time - hour_s)) state_.idle_since.reset();
    if (ppm && !is_busy_ && !state_.idle_since) state_.idle_since = time;
    if (is_busy_ && !state_.idle_since) state_.worked_until = time;
    if (is_busy_) last_busy_ = time;
}

void StateTracker::add_memory(std::int64_t time, Maybe bytes) {
    state_.used_bytes = bytes;
    keep_min(state_.least_bytes, bytes);
    if (bytes) {
        std::int64_t since = time;
        for (; !memory_steps_.empty() && memory_steps_.back().first >= *bytes; memory_steps_.pop_back())
            since = memory_steps_.back().second;
        if (memory_steps_.empty() || *bytes > memory_steps_.back().first + steady_bytes)
            memory_steps_.emplace_back(*bytes, since);
        state_.filled_since = memory_steps_.back().second;
    }
    if (!bytes || !state_.idle_since) return state_.held_since.reset();
    if (!state_.held_since || *bytes > held_bytes_ + steady_bytes) {
        state_.held_since = time;
        held_bytes_ = *bytes;
    }
    held_bytes_ = std::min(held_bytes_, *bytes);
}

void StateTracker::add(const GpuSnapshot& snapshot, std::int64_t max_gap_s) {
    const std::int64_t time = snapshot.time_ms / 1000;
    if (has_samples_ && time < state_.last_seen) return;
    if (!std::exchange(has_samples_, true)) state_.first_seen = time;
    if (time - state_.last_seen > max_gap_s) state_.idle_since = state_.held_since = state_.pod_since = std::nullopt;
    state_.last_seen = time;
    const Maybe activity_ppm = std::max(snapshot.engine_ppm, snapshot.activity_ppm);
    add_utilization(time, activity_ppm >= least_activity_ppm ? activity_ppm
                          : snapshot.utilization_ppm         ? snapshot.utilization_ppm
                                                             : snapshot.engine_ppm);
    add_memory(time, snapshot.used_bytes);

    state_.drives_display = snapshot.drives_display;
    if (snapshot.has_process) state_.process_until = time;
    if (snapshot.has_job || !snapshot.pod.empty()) state_.labelled_until = time;
    if (snapshot.pod.empty()) return state_.pod_since.reset();
    if (!state_.pod_since || snapshot.pod != state_.pod) state_.pod_since = time;
    state_.pod = snapshot.pod;
}

GpuState StateTracker::state() const {
    GpuState state = state_;
    // The last sample may be the start of work.
    if (is_busy_) state.idle_since = state.held_since = std::nullopt;
    return state;
}

std::vector<GpuState> join_states(std::vector<FileState> states, std::int64_t max_gap_s) {
    std::stable_sort(states.begin(), states.end(), [](const FileState& a, const FileState& b) {
        return std::tie(a.second.node, a.second.gpu, b.second.last_seen) <
               std::tie(b.second.node, b.second.gpu, a.second.last_seen);
    });
    const auto lists = std::stable_partition(states.begin(), states.end(), [](const FileState& each) {
        return each.first != TelemetryFormat::smi_processes;
    });
    std::vector<GpuState> joined;
    const auto gpu_of = [](const FileState& each) { return std::tie(each.second.node, each.second.gpu); };
    for_each_alike(std::span{states.begin(), lists}, gpu_of,
                   [&](std::span<FileState> files) { joined.push_back(join_files(files, max_gap_s)); });
    // A process on a GPU that no log knows by that name may be on any of the node's.
    for (const auto& [format, list] : std::span{lists, states.end()}) {
        const std::string& name = list.node;
        const auto begin =
            std::partition_point(joined.begin(), joined.end(), [&](const GpuState& each) { return each.node < name; });
        const auto end = std::find_if(begin, joined.end(), [&](const GpuState& each) { return each.node != name; });
        bool is_known = false;
        for (const GpuState& state : std::span{begin, end}) is_known = is_known || state.gpu == list.gpu;
        for (GpuState& state : std::span{begin, end}) {
            if (!is_known || state.gpu == list.gpu || state.gpu.starts_with(list.gpu + "."))
                keep_max(state.process_until, list.process_until);
        }
    }
    return joined;
}

}  // namespace sluice
