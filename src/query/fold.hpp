// Runs one query over batch after batch. Each step is a loop over the rows that have passed the tests so far.
#pragma once

#include <set>

#include "query/group_index.hpp"

namespace sluice {

// What came before one query, whatever it made of it.
struct QueryTotals {
    std::int64_t jobs = 0;           // in its scope
    std::int64_t measured_jobs = 0;  // that had the measure which it needs
    std::set<std::string> users;     // in its scope; only for mail
    UnmeasuredCounts unmeasured;

    void merge(QueryTotals&& other);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(jobs, measured_jobs, users, unmeasured);
    }
};

// The ended jobs that some query could not judge, each once, under the reason of the first.
struct UnmeasuredRows {
    UnmeasuredCounts counts;
    std::bitset<most_rows> is_counted;  // of the batch in hand
};

class Fold {
public:
    // `query` must outlive it.
    explicit Fold(const Query& query);

    // Every call must be given the same batch object, whose dictionaries the fold's codes belong to.
    void add(Batch& batch, RowSpan rows, UnmeasuredRows& unmeasured);

    // Each once, after the last batch. The first has all but samples and job lists, and the second only those, for the
    // groups whose keys are among `finalists`, which are sorted.
    Groups take_groups(Batch& batch);
    Groups take_details(const std::vector<std::string>& finalists);

    QueryTotals& totals() { return totals_; }

private:
    class Pass;

    struct SeenNames {
        std::vector<std::uint64_t> small_codes;                   // by group, a bit for each code below 64
        std::set<std::pair<std::uint32_t, std::int64_t>> others;  // group and code
    };
    // Those of one batch, so that none is ever moved.
    struct SampleBlock {
        std::vector<std::uint32_t> groups;
        std::vector<double> values;
    };

    // Makes room for the groups that are new.
    void grow();

    const Query& query_;
    GroupIndex index_;
    Groups groups_;
    std::vector<SeenNames> seen_names_;
    std::vector<std::vector<Wide>> top_floors_;  // by slot and group: the standing of the last job of a full top
    std::vector<std::vector<SampleBlock>> samples_;
    std::vector<bool> has_user_;
    QueryTotals totals_;
};

}  // namespace sluice
