// What one scancel would end: an ordinary job, or all the components of a heterogeneous one.
#pragma once

#include <functional>
#include <vector>

#include "accounting/sacct.hpp"
#include "model/kept_job.hpp"

namespace sluice {

struct CancelTarget {
    KeptJob job;                 // the first part, with the GPUs of all
    std::vector<KeptJob> parts;  // the job itself, or those of its components that the section looks at

    bool is_heterogeneous() const { return job.is_component(); }
};

// Each stands where its first suspect did.
std::vector<CancelTarget> targets_among(const std::vector<KeptJob>& suspects);

// Visits at least the records of the heterogeneous jobs with these numbers, in whichever partition they are.
using ComponentSource = std::function<void(const JobNumbers& leaders, const std::function<void(const Job&)>& visit)>;

// The components that accounting has of some heterogeneous jobs.
class KnownComponents {
public:
    KnownComponents() = default;
    KnownComponents(const JobNumbers& leaders, const ComponentSource& source);

    // False if the job has, or may have, a component that has not ended and is not among its parts.
    bool are_all_in(const CancelTarget& target) const;

private:
    // By cluster and leader, and then by offset: whether it is still running or pending.
    std::map<std::pair<std::string, std::int64_t>, std::map<std::int64_t, bool>> is_open_;
};

}  // namespace sluice
