// Finds the jobs that may stand in the input twice, without keeping a key for each: for every 64 neighbouring job ids,
// one word says which were seen and one which were seen again. It may take a job for repeated that is not, but never
// misses one.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/input/cut_records.hpp"
#include "engine/input/work_plan.hpp"
#include "model/job.hpp"

namespace sluice {

// The most by which a dump's times can be off because it was read in the wrong zone.
constexpr std::int64_t most_zone_shift_s = day_s - 1;

// A job's bit.
struct CensusSpot {
    std::uint64_t block;
    std::uint64_t bit;

    // `ahead_s` moves the job's time. A job has a second spot if a copy in another zone could have the next one.
    static CensusSpot of(const Job& job, const IdentityRule& rule, std::int64_t ahead_s = 0);
};

// A hash of all that tells one attempt from another.
struct AttemptKey {
    std::uint64_t high = 0;
    std::uint64_t low = 0;

    static AttemptKey of(const Job& job, const IdentityRule& rule);
    // Without the time, and so the same for all attempts under one id.
    static AttemptKey of_id(const Job& job, const IdentityRule& rule);

    bool operator==(const AttemptKey&) const = default;
    std::strong_ordering operator<=>(const AttemptKey&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(high, low);
    }
};

struct CensusBlock {
    std::uint64_t block = 0;
    std::uint64_t seen = 0;
    std::uint64_t again = 0;

    void add(const CensusBlock& same) {
        again |= same.again | (seen & same.seen);
        seen |= same.seen;
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(block, seen, again);
    }
};

// A list in the order of the blocks. A hash table would take twice the memory, and miss the cache with each new block.
class Census {
public:
    void add(const CensusBlock& block) {
        CensusBlock& recent = recent_[block.block % recent_.size()];
        if (recent.block != block.block) retire(recent, block.block);
        recent.add(block);
    }
    void add(CensusSpot spot) { add({spot.block, spot.bit, 0}); }
    void add(const Job& job, const IdentityRule& rule);

    const std::vector<CutRecord>& cut_records() const { return cut_records_; }

    // Empties the census into a list in order.
    std::vector<CensusBlock> take();

private:
    void retire(CensusBlock& recent, std::uint64_t successor);
    void sort_in();

    std::array<CensusBlock, 256> recent_{};
    std::vector<CensusBlock> blocks_;
    std::size_t sorted_ = 0;
    std::vector<CutRecord> cut_records_;
};

// Of a list in order: the bits of a block that were seen again.
std::uint64_t contested_in(const std::vector<CensusBlock>& blocks, std::uint64_t block);
bool is_contested(const std::vector<CensusBlock>& blocks, const Job& job, const IdentityRule& rule);

}  // namespace sluice
