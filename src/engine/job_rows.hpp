// The rows of `sluice jobs`, in one order whatever the order of the input, and in bounded memory.
#pragma once

#include <functional>
#include <string>

#include <set>
#include "base/external_sort.hpp"
#include "engine/input/job_reader.hpp"
#include "model/review.hpp"
#include "model/row.hpp"

namespace sluice {

class Team;

class JobRows {
public:
    JobRows() = default;
    explicit JobRows(RowSorting sorting) : sorting_{std::move(sorting)} {}

    void add(const Job& job, const Row& row, const JobDetails* details = nullptr);
    // All hosts call this together. It leaves all rows on rank 0.
    void gather(Team& team);
    void for_each(const std::function<void(const Row&)>& visit);
    // If all rows were added with their details.
    void for_each_reviewed(const std::function<void(const ReviewedJob&)>& visit);

private:
    void keep(std::string_view record);
    void for_each_record(const std::function<void(std::string_view)>& visit);

    RowSorting sorting_;
    std::set<std::string, std::less<>> first_;  // in place of the spool, if few are wanted
    ExternalSort spool_;
    std::string record_;
};

}  // namespace sluice
