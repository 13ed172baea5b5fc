// The samples that a store has counted for the offered jobs, which a reducer must pass over.
#pragma once

#include <cstdint>
#include <map>

#include "telemetry/reduce/packed_sums.hpp"

namespace sluice {

class CountedSamples {
public:
    // Null if there are none. The result lasts as long as this does.
    const JobSums* of(const JobInterval& job) {
        if (job.counted.empty()) return nullptr;
        const auto [entry, is_new] = by_job_.try_emplace(job.record_id);
        if (is_new) entry->second = unpack_job(job.counted);
        return &entry->second;
    }

    // Whether some sample was that of such a job.
    bool has_any() const { return !by_job_.empty(); }

private:
    std::map<std::uint64_t, JobSums> by_job_;
};

}  // namespace sluice
