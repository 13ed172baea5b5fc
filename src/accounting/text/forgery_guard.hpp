// Marks the records that a job's name holds. sacct escapes nothing, so a name with a line break can spell out a
// whole record. It prints a job's steps right after the job, though, so whatever stands between them may be such text.
//
// Jobs are held back until no step can expose them any more. The outcome for a job follows from the lines within
// `reach_bytes` of it, and so does not depend on where a file is split.
#pragma once

#include <deque>
#include <list>
#include <string>

#include "accounting/scan.hpp"

namespace sluice {

class ForgeryGuard {
public:
    // A name has at most 1,024 bytes. The rest is for the line in which it stands.
    static constexpr std::uint64_t reach_bytes = 4096;

    // Only a dump with steps and free text can have such records and show them.
    static bool is_needed_for(const ScanSource& source);

    explicit ForgeryGuard(const TakeJob& take) : take_{take} {}

    // For every line that has an id, those just outside the range too.
    void see(const JobId& id, std::uint64_t offset) {
        if (id.is_step && !recent_.empty() && recent_.back().id.same_job(id)) {
            recent_.back().offset = offset;
        } else {
            see_other_job(id, offset);
        }
    }

    // A job of the range, with all its steps. Unless `text_lasts`, its text is copied at once.
    void hold(const Job& job);
    // Before the block that the held jobs point into goes.
    void keep_text();

    void release_all() { release_before(end_of_file); }

private:
    struct Line {
        JobId id;
        std::uint64_t offset;  // of the job's latest line
    };
    struct Held {
        Job job;
        std::string text = {};
    };

    void see_other_job(const JobId& id, std::uint64_t offset);
    void release_before(std::uint64_t offset);

    const TakeJob& take_;
    std::deque<Line> recent_;
    // Entries go from one list to the other, so that holding a job allocates nothing and its text stays in place.
    std::list<Held> held_;
    std::list<Held> spare_;
    std::deque<ByteRange> forged_;  // in order; neither end belongs to it
};

}  // namespace sluice
