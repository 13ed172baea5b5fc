// Finds the records that a later answer of sacct repeats: a job is in each slice of time that it reaches, and may be
// fetched again with its steps. Rank 0 learns this while it fetches, which spares the hosts two reads.
#pragma once

#include <cstdint>
#include <deque>

#include "engine/input/accounting_inputs.hpp"
#include "engine/input/census.hpp"

namespace sluice {

class SacctRepeats {
public:
    explicit SacctRepeats(IdentityRule rule) : rule_{rule} {}

    // `answer` counts up with the calls. All answers but the last must be in the first input file.
    void add(const Job& job, std::size_t answer) {
        records_.push_back({AttemptKey::of(job, rule_), answer, job.offset});
    }

    // Marks each record whose attempt a later answer has, and says whether any repeat is left.
    void mark_in(AccountingInputs& inputs);

private:
    struct Record {
        AttemptKey run;
        std::size_t answer;
        std::uint64_t offset;
    };

    IdentityRule rule_;
    std::deque<Record> records_;
};

}  // namespace sluice
