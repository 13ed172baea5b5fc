// Calls to the real sacct, in the one form whose output can be split with certainty.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "model/job.hpp"
#include "model/selection.hpp"

namespace sluice {

using JobNumbers = std::map<std::string, std::set<std::int64_t>, std::less<>>;  // by cluster

class Sacct {
public:
    // Asks which fields this Slurm has, since one that it lacks would fail the whole call.
    Sacct(std::int64_t timeout_s, Tick tick);

    // The jobs' own lines. Their steps would make the call five times slower, and be cut off at the window.
    // They come in as many slices of time as slurmdbd's limits call for, and a job is in each slice that it reaches.
    using TakeSlice = std::function<void(const Window& slice, File jobs)>;
    // `options` are from `narrowing_options`.
    void jobs_in(const Window& window, const std::vector<std::string>& clusters,
                 const std::vector<std::string>& options, const TakeSlice& take);
    void limit_slices_to(std::int64_t seconds) { widest_slice_s_ = seconds; }

    // Also any other run that had one of these numbers. Asked for in this way, a job comes with all its steps.
    File jobs_numbered(const JobNumbers& numbers, bool with_steps);

    // In one call, with all their steps and runs, however old. Without `clusters`, on the local one.
    File jobs_with_ids(const std::vector<std::string>& ids, const std::vector<std::string>& clusters);

    // Those that sluice would read, and this Slurm does not have.
    const std::vector<std::string>& lacking_fields() const { return lacking_fields_; }
    // What sacct wrote to standard error although it succeeded.
    const std::vector<std::string>& warnings() const { return warnings_; }

private:
    File call(const std::vector<std::string>& selection);
    File jobs_in_slice(const Window& window, const std::vector<std::string>& clusters,
                       const std::vector<std::string>& options);

    std::int64_t timeout_s_;
    std::int64_t widest_slice_s_ = std::numeric_limits<std::int64_t>::max();
    Tick tick_;
    std::string fields_;
    std::vector<std::string> lacking_fields_;
    std::vector<std::string> warnings_;
};

// For those parts of the selection that sacct can apply without losing a job which passes them.
std::vector<std::string> narrowing_options(const Selection& selection, std::int64_t now);

// Visits the jobs in the output of such a call.
void for_each_job(const File& output, const Tick& tick, const std::function<void(Job&)>& visit);

}  // namespace sluice
