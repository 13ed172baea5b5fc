#include "engine/census.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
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

[[gnu::always_inline]] inline Identity identity_of(const Job& job, const IdentityRule& rule) {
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

void Census::retire(CensusBlock& recent, std::uint64_t successor) {
    if (recent.seen != 0) blocks_.push_back(recent);
    recent = {successor, 0, 0};
    // Where neighbouring jobs lie far apart in the input, a block is retired many times.
    if (blocks_.size() >= std::max<std::size_t>(2 * sorted_, 1 << 17)) sort_in();
}

void Census::sort_in() {
    const auto is_before = [](const CensusBlock& a, const CensusBlock& b) { return a.block < b.block; };
    const auto fresh = blocks_.begin() + static_cast<std::ptrdiff_t>(sorted_);
    std::sort(fresh, blocks_.end(), is_before);
    std::inplace_merge(blocks_.begin(), fresh, blocks_.end(), is_before);
    sorted_ = 0;
    for (const CensusBlock& block : blocks_) {
        if (sorted_ > 0 && blocks_[sorted_ - 1].block == block.block) {
            blocks_[sorted_ - 1].add(block);
        } else {
            blocks_[sorted_++] = block;
        }
    }
    blocks_.resize(sorted_);
}

std::vector<CensusBlock> Census::take() {
    for (CensusBlock& recent : recent_) retire(recent, 0);
    sort_in();
    sorted_ = 0;
    return std::exchange(blocks_, {});
}

std::uint64_t contested_in(const std::vector<CensusBlock>& blocks, std::uint64_t block) {
    const auto found =
        std::partition_point(blocks.begin(), blocks.end(), [&](const CensusBlock& each) { return each.block < block; });
    return found != blocks.end() && found->block == block ? found->again : 0;
}

}  // namespace sluice
