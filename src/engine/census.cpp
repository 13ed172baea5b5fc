#include "engine/census.hpp"

#include <absl/container/flat_hash_map.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

namespace sluice {
namespace {

struct Identity {
    std::uint64_t cluster_hash;
    JobId id;
    std::int64_t time;
};

// A range of waiting tasks shrinks from dump to dump, and its record ends as that of its last task.
JobId last_task_of(const Job& job) {
    const std::string_view range = job.id_text.substr(0, job.id_text.find_first_of("%]"));
    if (range.size() == job.id_text.size() || contains(range, ".")) return {job.id.number, 0, job.id.kind};
    std::string_view series = range.substr(range.find_last_of("[,") + 1);
    std::string_view bounds = take_until(series, ':');
    const std::int64_t stride = std::max<std::int64_t>(1, parse_digits(series).value_or(1));
    const std::int64_t first = parse_digits(take_until(bounds, '-')).value_or(0);
    const std::int64_t last = parse_digits(bounds).value_or(first);
    return {job.id.number, last - (last - first) % stride, JobId::Kind::array_task};
}

Identity identity_of(const Job& job, const IdentityRule& rule) {
    JobId id = job.id;
    if (rule.by_raw_id && job.raw_id) {
        id = {.number = *job.raw_id};
    } else if (id.kind == JobId::Kind::array_range) {
        id = last_task_of(job);
    }
    return {XXH3_64bits(job.cluster.data(), job.cluster.size()), id,
            (rule.by_submit ? job.submit : job.start).value_or(0)};
}

}  // namespace

CensusSpot CensusSpot::of(const Job& job, const IdentityRule& rule) {
    const Identity identity = identity_of(job, rule);
    const bool is_plain = identity.id.kind == JobId::Kind::plain;
    const std::int64_t counter = is_plain ? identity.id.number : identity.id.index;
    // Twelve days of the time go in, so that an id which comes round again years later is not contested.
    const std::array<std::int64_t, 4> words{is_plain ? 0 : identity.id.number, counter >> 6,
                                            static_cast<std::int64_t>(identity.id.kind), identity.time >> 20};
    return {XXH3_64bits_withSeed(words.data(), sizeof words, identity.cluster_hash),
            std::uint64_t{1} << (counter & 63)};
}

RunKey RunKey::of(const Job& job, const IdentityRule& rule) {
    const Identity identity = identity_of(job, rule);
    const std::array<std::int64_t, 4> words{identity.id.number, identity.id.index,
                                            static_cast<std::int64_t>(identity.id.kind), identity.time};
    const XXH128_hash_t hash = XXH3_128bits_withSeed(words.data(), sizeof words, identity.cluster_hash);
    return {hash.high64, hash.low64};
}

struct Census::Blocks {
    struct Bits {
        std::uint64_t seen = 0;
        std::uint64_t again = 0;
    };
    absl::flat_hash_map<std::uint64_t, Bits> map;
};

Census::Census() : blocks_{std::make_unique<Blocks>()} {}

Census::~Census() = default;

void Census::add(const CensusBlock& block) {
    Blocks::Bits& bits = blocks_->map[block.block];
    bits.again |= block.again | (bits.seen & block.seen);
    bits.seen |= block.seen;
}

std::uint64_t Census::contested(std::uint64_t block) const {
    const auto found = blocks_->map.find(block);
    return found == blocks_->map.end() ? 0 : found->second.again;
}

bool Census::empty() const {
    return blocks_->map.empty();
}

std::vector<std::vector<CensusBlock>> Census::take_shards(std::size_t count) {
    std::vector<std::vector<CensusBlock>> shards(count);
    for (auto& shard : shards) shard.reserve(blocks_->map.size() / count);
    for (const auto& [block, bits] : blocks_->map) shards[block % count].push_back({block, bits.seen, bits.again});
    blocks_ = std::make_unique<Blocks>();
    return shards;
}

}  // namespace sluice
