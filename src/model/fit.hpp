// The request that would have fitted a job, with a margin and never more than it had.
#pragma once

#include <string>
#include <vector>

#include "model/measured_job.hpp"

namespace sluice {

// Each is unknown if the job does not show it: one that ran out of memory needs more, but not how much.
struct Fit {
    Maybe nodes, cores, gpus, node_memory_gib, minutes;

    static Fit of(const MeasuredJob& job, bool trust_multi_gpu_peaks);
    std::vector<std::string> sbatch_lines() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(nodes, cores, gpus, node_memory_gib, minutes);
    }
};

}  // namespace sluice
