// Finds the jobs that may stand in the input twice, without keeping a key for each: for every 64 neighbouring job ids,
// one word says which were seen and one which were seen again. It can err only towards "again".
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/work_plan.hpp"
#include "model/job.hpp"

namespace sluice {

// A job's bit.
struct CensusSpot {
    std::uint64_t block;
    std::uint64_t bit;

    static CensusSpot of(const Job& job, const IdentityRule& rule);
};

// The whole of what tells one run from another, hashed.
struct RunKey {
    std::uint64_t high = 0;
    std::uint64_t low = 0;

    static RunKey of(const Job& job, const IdentityRule& rule);

    bool operator==(const RunKey&) const = default;
    std::strong_ordering operator<=>(const RunKey&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(high, low);
    }
};

struct CensusBlock {
    std::uint64_t block = 0;
    std::uint64_t seen = 0;
    std::uint64_t again = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(block, seen, again);
    }
};

class Census {
public:
    Census();
    ~Census();

    void add(const CensusBlock& block);
    void add(CensusSpot spot) { add({spot.block, spot.bit, 0}); }
    // The bits of the block that were seen again.
    std::uint64_t contested(std::uint64_t block) const;
    bool empty() const;

    // Empties the census into `count` lists, a block always into the same one.
    std::vector<std::vector<CensusBlock>> take_shards(std::size_t count);

private:
    struct Blocks;
    std::unique_ptr<Blocks> blocks_;
};

}  // namespace sluice
