// The jobs that are offered to the readers of telemetry, in groups that share their logged nodes. A job stands there
// once, however many nodes it has.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "telemetry/records.hpp"

namespace sluice {

// Adds the job unless its nodes are known and none of them is logged.
void offer_job(const JobInterval& job, std::string_view node_list, const std::set<std::string, std::less<>>& logged,
               JobsByNode& jobs);

class JobGroups {
public:
    using Group = const std::vector<JobInterval>*;

    // `jobs` must outlive this.
    explicit JobGroups(const JobsByNode& jobs);

    // In the order of their addresses. The empty name has the jobs whose nodes are unknown.
    const std::vector<Group>& on(std::string_view node) const;
    bool is_on(Group group, std::string_view node) const;

    // What a reader of just these nodes needs.
    JobsByNode narrowed_to(const std::set<std::string>& nodes) const;

private:
    std::map<std::string_view, std::vector<Group>> by_node_;
    std::vector<Group> none_;
};

}  // namespace sluice
