// The request that would have fitted a job, with a margin and never more than it had.
#pragma once

#include <string>
#include <vector>

#include "model/measured_job.hpp"

namespace sluice {

// A request is in whole units. The second is unknown if either figure is, or if the unit is 0.
std::int64_t divided_up(std::int64_t amount, std::int64_t unit);
Maybe divided_up(Maybe amount, Maybe unit);

// Plus a fifth, up to the next five minutes, and within the limit.
std::int64_t minutes_with_margin(std::int64_t elapsed_s, Maybe time_limit_s);

// Each is unknown if the job does not show it: one that ran out of memory needs more, but not how much.
struct SuggestedRequest {
    Maybe nodes, cores, gpus, node_memory_gib, minutes;
    // What those follow from, without a margin.
    Maybe memory_used_bytes = {};  // of the whole job
    Maybe elapsed_s = {}, time_limit_s = {};
    bool adds_steps = false;     // its memory is that of all steps at once
    bool cuts_idle_end = false;  // its time is only that until its GPUs last worked

    static SuggestedRequest of(const MeasuredJob& job, bool trust_multi_gpu_peaks);

    // An attempt after a requeue may have gone on from a checkpoint, so a new job needs the time of all attempts.
    void add_earlier_attempts(std::int64_t earlier_s);

    std::vector<std::string> sbatch_lines() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(nodes, cores, gpus, node_memory_gib, minutes, memory_used_bytes, elapsed_s, time_limit_s, adds_steps,
                cuts_idle_end);
    }
};

}  // namespace sluice
