// Which stored jobs a removal of history takes, and what they add up to.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "store/store.hpp"

namespace sluice {

struct Removal {
    std::int64_t before = 0;
    std::vector<std::string> clusters;  // empty: all

    bool takes(const Job& job) const;
};

struct RemovalSurvey {
    struct Jobs {
        std::int64_t count = 0;
        TimeSpan span;
    };

    std::map<std::string, Jobs> by_cluster;
    std::vector<Segment> segments;  // that hold them
    std::vector<std::string> warnings;
};

// It only reads.
RemovalSurvey survey_removal(const std::string& folder, const Manifest& manifest, const Removal& removal,
                             const Tick& tick);

// One commit, so that a removal which is killed has taken all of its jobs or none.
RemovalSurvey remove_jobs(StoreWriter& store, const Removal& removal, const Tick& tick);

}  // namespace sluice
