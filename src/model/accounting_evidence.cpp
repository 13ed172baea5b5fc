#include "model/accounting_evidence.hpp"

namespace sluice {
namespace {

// Steps that were never sampled may take up one part in this many of the elapsed time.
constexpr std::int64_t unsampled_share = 100;

// With a gatherer, even `sleep` has a millisecond of CPU time.
bool lacks_gatherer(const Accounted& steps) {
    return steps.steps > 0 && steps.cpu_ms == 0 && !steps.step_cpu_ms && steps.memory_bytes <= 0 && !steps.gpu_peak_ppm;
}

}  // namespace

// A step reports its use when it ends, which it cannot do from a failed node.
Unmeasured doubt_about_steps(const Job& job) {
    const Accounted& steps = job.accounted;
    if (job.state.phase != Phase::ended) return Unmeasured::running;
    if (steps.step_lost || steps.has_open_step || steps.last_step_number >= steps.numbered_steps ||
        job.state.name == "NODE_FAIL")
        return Unmeasured::missing_steps;
    return lacks_gatherer(steps) ? Unmeasured::no_gatherer : Unmeasured::none;
}

Unmeasured doubt_about_peaks(const Job& job) {
    const Unmeasured doubt = doubt_about_steps(job);
    const bool is_sampled = job.accounted.unsampled_s <= job.elapsed_s.value_or(0) / unsampled_share;
    return doubt != Unmeasured::none || is_sampled ? doubt : Unmeasured::short_steps;
}

Evidence<TimeUse> accounted_cpu(const Job& job) {
    const Accounted& accounted = job.accounted;
    const Unmeasured doubt = doubt_about_steps(job);
    const Unmeasured why_none = doubt == Unmeasured::none ? Unmeasured::no_data : doubt;
    if (doubt == Unmeasured::running || doubt == Unmeasured::no_gatherer || job.cores.value_or(0) == 0)
        return Evidence<TimeUse>::none(why_none);
    Maybe used_ms = accounted.cpu_ms;
    if (used_ms.value_or(0) == 0) {
        // sacct adds TotalCPU up from the steps, so without them its zero says nothing.
        if (accounted.steps == 0 || accounted.step_lost) return Evidence<TimeUse>::none(why_none);
        keep_max(used_ms, accounted.step_cpu_ms);
    }
    if (!used_ms) return Evidence<TimeUse>::none(why_none);
    const TimeUse use{Source::accounting, *used_ms, *job.cores};
    if (doubt != Unmeasured::none) return {use, doubt};
    if (is_too_much(*used_ms, job)) return {use, Unmeasured::implausible};
    // Unlike TotalCPU, the steps' cpu= comes from samples.
    return {use, accounted.cpu_ms > 0 ? Unmeasured::none : doubt_about_peaks(job)};
}

Evidence<MemoryUse> accounted_memory(const Job& job) {
    const Accounted& accounted = job.accounted;
    const Unmeasured doubt = doubt_about_peaks(job);
    const bool is_short = doubt == Unmeasured::short_steps && !accounted.has_bare_step;
    if (doubt != Unmeasured::none && !is_short) return Evidence<MemoryUse>::none(doubt);
    if (!accounted.memory_bytes) return {};
    // No process uses 0 bytes, so that is a job which was never sampled.
    if (is_short || accounted.memory_bytes == 0)
        return {MemoryUse{Source::accounting, *accounted.memory_bytes}, Unmeasured::short_steps};
    if (accounted.has_uncounted_tasks && job.cores != 1)
        return {MemoryUse{Source::accounting, *accounted.memory_bytes}, Unmeasured::unknown_tasks};
    return Evidence<MemoryUse>::sound({Source::accounting, *accounted.memory_bytes, true});
}

}  // namespace sluice
