// The MariaDB or MySQL table in which Jobstats can keep summaries in place of AdminComment.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <span>
#include "base/file.hpp"
#include "base/numbers.hpp"

namespace sluice {

// Under the keys of Jobstats' EXTERNAL_DB_CONFIG: host, port, user, password, database, config_file.
using DatabaseSettings = std::map<std::string, std::string, std::less<>>;

struct StoredSummary {
    std::string text;
    Maybe elapsed_s;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(text, elapsed_s);
    }
};

// By job number and cluster.
using JobKey = std::pair<std::int64_t, std::string>;

// Those written or rewritten since that local time, if one is given, and of those jobs, if any are. Any failure is an
// Error.
std::map<JobKey, StoredSummary> read_summary_table(const DatabaseSettings& settings, const std::string& since,
                                                   const std::vector<std::string>& clusters, const Tick& tick,
                                                   std::span<const std::int64_t> numbers = {});

}  // namespace sluice
