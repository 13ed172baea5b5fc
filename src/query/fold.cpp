#include "query/fold.hpp"

#include <absl/container/flat_hash_map.h>

#include <limits>
#include <utility>

namespace sluice {

KeptJob GroupFeed::kept(const MeasuredJob& job, std::int64_t score, const Figures& figures) const {
    KeptJob copy = KeptJob::of(job, score, figures);
    if (fold_.shape_.keeps_fits) copy.fit = {SuggestedRequest::of(job, fold_.shape_.trusts_multi_gpu_peaks)};
    return copy;
}

void GroupFeed::keep(JobList list, std::int64_t score, const MeasuredJob& job, const Figures& figures) const {
    fold_.groups_[place_].add(list, kept(job, score, figures));
}

void GroupFeed::insert(Top top, std::int64_t score, const MeasuredJob& job, const Figures& figures) const {
    Group& group = fold_.groups_[place_];
    group.add(top, kept(job, score, figures));
    const std::vector<KeptJob>& best = group[top];
    if (best.size() == top.size) cells_[top.cell] = standing(best.back().score, best.back().order.submit);
}

struct Fold::Map {
    absl::flat_hash_map<std::string, std::uint32_t> places;
};

void GroupFeed::trace(const MeasuredJob& job) const {
    for (const auto& [key, place] : fold_.map_->places) {
        if (place == place_) job.checks().counts_in(key);
    }
}

Fold::Fold(Shape shape, const NameIds& ids)
    : ids_{ids}, row_cells_{shape.cells}, shape_{std::move(shape)}, map_{std::make_unique<Map>()} {}

Fold::Fold(Fold&& other) noexcept = default;

Fold::~Fold() = default;

void Fold::remember(Places& places, std::uint32_t id, std::uint32_t place) {
    if (id >= places.size()) places.resize(std::size_t{id} + 1, unknown);
    places[id] = place;
}

std::uint32_t Fold::place_of(std::string_view key) {
    const auto [entry, is_new] =
        map_->places.try_emplace(absl::string_view{key.data(), key.size()}, static_cast<std::uint32_t>(groups_.size()));
    if (!is_new) return entry->second;
    groups_.emplace_back(shape_);
    const std::size_t row = cells_.size();
    cells_.resize(row + shape_.cells);
    using Limits = std::numeric_limits<std::int64_t>;
    for (const Top& top : shape_.tops) cells_[row + top.cell] = GroupFeed::standing(Limits::min(), Limits::max());
    return entry->second;
}

std::uint32_t Fold::place_of(std::initializer_list<std::string_view> parts) {
    key_.clear();
    for (const std::string_view part : parts) key_.append(part).push_back('\0');
    return place_of(key_);
}

void Fold::deliver_samples() {
    for (const StagedSample& sample : staged_) groups_[sample.place].add(Samples{sample.slot}, sample.value);
    staged_.clear();
}

Groups Fold::take() {
    deliver_samples();
    Groups sorted;
    for (const auto& [key, place] : map_->places) {
        Group& group = groups_[place];
        for (const Sum sum : shape_.sums) group.add(sum, cells_[place * shape_.cells + sum.cell]);
        sorted.emplace(key, std::move(group));
    }
    map_->places.clear();
    by_user_ = by_seat_ = Places();
    groups_ = std::vector<Group>();
    cells_ = std::vector<Wide>();
    return sorted;
}

}  // namespace sluice
