#include "engine/input/census.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>

namespace sluice {
namespace {

// Of a period of 48 days.
constexpr int period_bits = 22;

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
    return {XXH3_64bits(job.cluster.data(), job.cluster.size()), id, rule.time_of(job)};
}

bool has_second_spot(const Job& job, const IdentityRule& rule) {
    const std::int64_t time = rule.time_of(job);
    return time >> period_bits != (time + most_zone_shift_s) >> period_bits;
}

AttemptKey key_of(const Identity& identity) {
    const std::array<std::int64_t, 4> words{identity.id.number, identity.id.index,
                                            static_cast<std::int64_t>(identity.id.kind), identity.time};
    const XXH128_hash_t hash = XXH3_128bits_withSeed(words.data(), sizeof words, identity.cluster_hash);
    return {hash.high64, hash.low64};
}

}  // namespace

CensusSpot CensusSpot::of(const Job& job, const IdentityRule& rule, std::int64_t ahead_s) {
    const Identity identity = identity_of(job, rule);
    const bool is_plain = identity.id.kind == JobId::Kind::plain;
    const std::int64_t counter = is_plain ? identity.id.number : identity.id.index;
    // The period goes in, so that an id which comes round again years later is not contested.
    const std::array<std::int64_t, 4> words{is_plain ? 0 : identity.id.number, counter >> 6,
                                            static_cast<std::int64_t>(identity.id.kind),
                                            (identity.time + ahead_s) >> period_bits};
    return {XXH3_64bits_withSeed(words.data(), sizeof words, identity.cluster_hash),
            std::uint64_t{1} << (counter & 63)};
}

AttemptKey AttemptKey::of(const Job& job, const IdentityRule& rule) {
    return key_of(identity_of(job, rule));
}

AttemptKey AttemptKey::of_id(const Job& job, const IdentityRule& rule) {
    Identity identity = identity_of(job, rule);
    identity.time = 0;
    return key_of(identity);
}

void Census::add(const Job& job, const IdentityRule& rule) {
    add(CensusSpot::of(job, rule));
    if (job.may_be_cut) [[unlikely]]
        cut_records_.push_back(CutRecord::of(job));
    if (has_second_spot(job, rule)) add(CensusSpot::of(job, rule, most_zone_shift_s));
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

bool is_contested(const std::vector<CensusBlock>& blocks, const Job& job, const IdentityRule& rule) {
    const auto is_again = [&](CensusSpot spot) { return (contested_in(blocks, spot.block) & spot.bit) != 0; };
    return is_again(CensusSpot::of(job, rule)) ||
           (has_second_spot(job, rule) && is_again(CensusSpot::of(job, rule, most_zone_shift_s)));
}

}  // namespace sluice
