// The rows of `sluice jobs`, in sacct's order whatever the order of the input, and in bounded memory.
#pragma once

#include <functional>
#include <string>

#include "base/external_sort.hpp"
#include "engine/input/job_reader.hpp"
#include "model/row.hpp"

namespace sluice {

class Team;

class JobRows {
public:
    void add(const Job& job, const Row& row);
    // All hosts call this together. It leaves all rows on rank 0.
    void gather(Team& team);
    void for_each(const std::function<void(const Row&)>& visit);

private:
    ExternalSort spool_;
    std::string record_;
};

}  // namespace sluice
