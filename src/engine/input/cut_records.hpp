// Finds the records that were cut off in their cluster, id or time, and so no longer look like a copy of the whole one.
// Only the last line of a file without a newline can be such a record, so there are few, and as a rule none.
#pragma once

#include <string>
#include <vector>

#include "model/job.hpp"

namespace sluice {

class JobReader;
class RecordSet;
class Team;

// Of a job with `may_be_cut`.
struct CutRecord {
    RecordId record_id = 0;
    std::string cluster, id_text, raw_id_text, user;
    Maybe dump_id, submit, start, end, elapsed_s;

    static CutRecord of(const Job& job);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(record_id, cluster, id_text, raw_id_text, user, dump_id, submit, start, end, elapsed_s);
    }
};

// All hosts call this together. Those of this host's `records` that another dump has whole.
RecordSet find_cut_copies(Team& team, JobReader& reader, const std::vector<CutRecord>& records);

}  // namespace sluice
