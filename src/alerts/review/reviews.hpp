// From the rows of the selected jobs to their reviews. Of several attempts with one id, only the latest is reviewed.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/review.hpp"

namespace sluice {

// Visits all attempts by their times of submission, each time it is called.
using ReviewedJobs = std::function<void(const std::function<void(const ReviewedJob&)>&)>;

struct ReviewsById {
    std::vector<Review> reviews;         // by cluster and id
    std::vector<std::string> not_found;  // of the ids
};

// An array whose own number is among `ids` gets one review for all its tasks.
ReviewsById review_by_id(const ReviewedJobs& jobs, const std::vector<std::string>& ids);

// One for each name on each cluster. Those that held most GPU time come first, then those that held most CPU time.
std::vector<GroupReview> review_by_name(const ReviewedJobs& jobs);

}  // namespace sluice
