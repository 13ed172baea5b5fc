// The telemetry of records that lose to another of the same attempt, as a running job's does to its final one. The logs
// that it came from may be gone by now.
#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/ingest/load.hpp"
#include "engine/input/census.hpp"
#include "engine/input/record_set.hpp"
#include "ranks/team.hpp"
#include "telemetry/reduce/job_readings.hpp"

namespace sluice {

class TelemetryOfDuplicates {
public:
    // All hosts make it together.
    TelemetryOfDuplicates(Team& team, const IngestOrder& order, JobReader& reader, const RecordSet& losers);

    bool is_empty() const { return by_attempt_.empty(); }
    // The stored readings of a winner with those of its losers, or null if there are none. They last until the next
    // call.
    const TelemetryReadings* added_to(const Job& job);

private:
    struct Loser {
        Maybe start;
        Maybe end_s;  // so far
        Maybe elapsed_s;
        std::string readings;  // as bytes

        bool operator==(const Loser&) const = default;
        std::strong_ordering operator<=>(const Loser&) const = default;

        template <class Archive>
        void serialize(Archive& archive) {
            archive(start, end_s, elapsed_s, readings);
        }
    };

    using Losers = std::map<AttemptKey, std::set<Loser>>;

    const IdentityRule& identity_;
    Losers by_attempt_;
    JobReadings judge_;
    TelemetryReadings readings_;
};

}  // namespace sluice
