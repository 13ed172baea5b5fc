// The form of the overviews that list the largest or oldest jobs: each user's highest, and of those the first ten.
#pragma once

#include <algorithm>
#include <vector>

#include "alerts/kind.hpp"

namespace sluice {

class TopJobsOverview : public Alert {
public:
    using Alert::Alert;

protected:
    std::vector<KeptJob> best_of_each_user(const GroupList& groups) const {
        std::vector<KeptJob> jobs;
        for (const Group& user : groups) jobs.insert(jobs.end(), user[best_].begin(), user[best_].end());
        std::stable_sort(jobs.begin(), jobs.end(),
                         [](const KeptJob& a, const KeptJob& b) { return a.score > b.score; });
        jobs.resize(std::min(jobs.size(), overview_rows));
        return jobs;
    }

    Top best_;
};

}  // namespace sluice
