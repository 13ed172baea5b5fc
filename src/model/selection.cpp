#include "model/selection.hpp"

namespace sluice {

bool Window::selects(const Job& job) const {
    const Maybe since = job.eligible ? job.eligible : job.submit ? job.submit : job.start ? job.start : job.end;
    if (job.never_eligible || !since || *since >= end) return false;
    return job.reaches(start) || *since >= start;
}

bool Selection::lists_one_of(std::string_view partition_names) const {
    while (!partition_names.empty()) {
        if (is_listed(partitions, take_until(partition_names, ','))) return true;
    }
    return false;
}

}  // namespace sluice
