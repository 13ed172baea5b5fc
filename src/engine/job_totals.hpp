// What a run saw of its jobs, besides the alerts' groups.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/faults.hpp"
#include "model/related_attempts.hpp"
#include "query/fold.hpp"
#include "store/manifest.hpp"

namespace sluice {

struct JobTotals {
    std::int64_t jobs = 0;  // each attempt once
    std::int64_t in_window = 0;
    std::int64_t placed = 0;  // before the filters
    std::int64_t selected = 0;
    UnmeasuredCounts unmeasured;  // finished, and lacking a measure that was needed
    std::int64_t nameless = 0;    // without a user
    Maybe earliest;
    Maybe latest;
    Faults damaged_summaries;
    Faults doubted;  // selected but for `Job::doubt`
    std::vector<QueryTotals> sections;
    RelatedAttempts related_attempts;
    std::set<std::string> places;  // "cluster/partition" of some jobs in the window
    // By the key of a filter that is set: the names that it had to choose from.
    std::map<std::string, std::set<std::string>> filtered_names;

    void merge(JobTotals&& other);
    // Counts a segment's jobs and their times without a look at them.
    void add_span(const Segment& segment);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(jobs, in_window, selected, unmeasured, nameless, earliest, latest, damaged_summaries, doubted, sections,
                related_attempts, places, placed, filtered_names);
    }
};

}  // namespace sluice
