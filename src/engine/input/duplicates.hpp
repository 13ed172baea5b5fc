// Makes each attempt of a job count once, however many dumps repeat it. The most final record wins, and of equals the
// last.
//
// The census of the first read is merged in shards. Only a host with contested jobs reads its share again, and only
// their keys cross ranks. Rank 0 holds no shard unless it is alone, so what it receives does not grow with the input.
// A host keeps one candidate for each id and time, however often it is repeated, and a bit for each record.
#pragma once

#include "engine/input/census.hpp"
#include "engine/input/job_reader.hpp"
#include "ranks/team.hpp"

namespace sluice {

// Of this host's records.
struct Superseded {
    RecordSet losers;
    Faults in_other_zones;  // those that lost to a copy whose times are hours off
};

// All hosts call this together.
Superseded find_superseded(Team& team, Census& census, JobReader& reader, const IdentityRule& rule);

}  // namespace sluice
