// Sums up an array's tasks, or the jobs of one name. It keeps 8 bytes for each measure of each job.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "alerts/review/next_request.hpp"
#include "model/review.hpp"

namespace sluice {

class GroupTally {
public:
    // `array` is its number, if the group is one.
    explicit GroupTally(Maybe array) { review_.array = array; }

    void add(const ReviewedJob& job, const EarlierAttempts& earlier);
    GroupReview finish() &&;

    // GPU time, and then CPU time, that its jobs held.
    std::pair<Wide, Wide> size() const { return {gpu_s_, cpu_s_}; }

private:
    struct Values {
        std::vector<std::int64_t> all;
        Outlier least{}, greatest{};
    };

    void add_measure(GroupMeasure measure, Maybe value, std::string_view id);
    void find_outliers();

    GroupReview review_;
    std::array<Values, all_measures.size()> values_;
    NextRequest request_;
    UnmeasuredCounts unmeasured_;
    Wide gpu_s_ = 0;
    Wide cpu_s_ = 0;
};

}  // namespace sluice
