// The request that would have fitted a job, with a margin and never more than it had.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/measured_job.hpp"

namespace sluice {

// Plus a fifth, up to the next five minutes, and within the limit.
std::int64_t minutes_with_margin(std::int64_t elapsed_s, Maybe time_limit_s);

// Each is unknown if the job does not show it: one that ran out of memory needs more, but not how much.
struct SuggestedRequest {
    Maybe nodes, cores, gpus, node_memory_gib, minutes;
    Maybe memory_used_bytes;  // of the whole job, without a margin

    static SuggestedRequest of(const MeasuredJob& job, bool trust_multi_gpu_peaks);

    std::vector<std::string> sbatch_lines() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(nodes, cores, gpus, node_memory_gib, minutes, memory_used_bytes);
    }
};

// An array's tasks share one script, so advice for one of them must fit them all.
class ArrayRequests {
public:
    // For every task, flagged or not.
    void add(const MeasuredJob& task, bool trust_multi_gpu_peaks);
    void merge(ArrayRequests&& other);

    // Null if no task of that array tells anything.
    const SuggestedRequest* of(const std::string& cluster, std::int64_t array) const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(fits_);
    }

private:
    using Key = std::pair<std::int64_t, std::string>;

    void add(Key key, const SuggestedRequest& fit);

    std::map<Key, SuggestedRequest> fits_;
};

}  // namespace sluice
