// What a request for one attempt must also allow for: the earlier attempts of a job that was requeued, and the
// other tasks of an array, which share its script.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/kept_job.hpp"

namespace sluice {

class RelatedAttempts {
public:
    // For every task and every attempt that may have been followed by another, flagged or not.
    void add(const MeasuredJob& run, bool trust_multi_gpu_peaks);
    void merge(RelatedAttempts&& other);

    // What would have fitted the job or, for a task, its whole array.
    SuggestedRequest fit_of(const KeptJob& job) const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(arrays_, cut_attempts_);
    }

private:
    using Number = std::pair<std::int64_t, std::string>;  // with its cluster

    struct CutAttempt {
        std::string user;
        std::int64_t index = 0, start = 0, elapsed_s = 0;

        template <class Archive>
        void serialize(Archive& archive) {
            archive(user, index, start, elapsed_s);
        }
    };

    void add_task(Number array, const SuggestedRequest& fit);
    std::int64_t earlier_s_of(const KeptJob& job) const;

    std::map<Number, SuggestedRequest> arrays_;
    std::map<Number, std::vector<CutAttempt>> cut_attempts_;
};

}  // namespace sluice
