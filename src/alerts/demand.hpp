// A job's cores or GPUs and their use, measured as the low-efficiency alerts do it.
#pragma once

#include "alerts/scope.hpp"

namespace sluice {

struct ResourceUse {
    std::int64_t units = 0;
    std::int64_t measured_units = 0;
    std::int64_t used_ms = 0;  // in the counted part of the run
    bool is_bound = false;
    Unmeasured reason = Unmeasured::none;

    static ResourceUse of(const MeasuredJob& job, bool is_gpu) {
        const std::int64_t units = (is_gpu ? job.gpus() : job.record().cores).value_or(0);
        if (units == 0) return {};
        if (is_still_open(job.record())) return {.units = units, .reason = Unmeasured::running};
        const Evidence<TimeUse>& evidence = is_gpu ? job.gpu_evidence() : job.cpu_evidence();
        const TimeUse* use = evidence.usable();
        if (!use) return {.units = units, .reason = evidence.reason};
        return {units, use->units, job.counted_ms(*use), is_gpu && use->source == Source::accounting};
    }
};

// Its work is gone unless it wrote checkpoints, through no choice of its user's.
inline bool was_interrupted(const Job& job) {
    return job.state.name == "PREEMPTED" || job.state.name == "NODE_FAIL" || job.state.name == "REQUEUED";
}

}  // namespace sluice
