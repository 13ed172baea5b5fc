#include "alerts/fold.hpp"

#include <absl/container/flat_hash_map.h>

#include <tuple>

namespace sluice {
namespace {

void keep_better(std::optional<KeptJob>& kept, KeptJob&& offered) {
    if (!kept || std::tie(kept->score, offered.order, offered.id) < std::tie(offered.score, kept->order, kept->id)) {
        kept = std::move(offered);
    }
}

}  // namespace

void Group::add(Distinct distinct, std::string_view name) {
    auto& names = distincts_[distinct.slot];
    if (!names.contains(name)) names.emplace(name);
}

void Group::offer(Best best, std::int64_t score, const Job& job) {
    std::optional<KeptJob>& kept = bests_[best.slot];
    if (kept && (score < kept->score || (score == kept->score && job.submit > kept->order.submit))) return;
    keep_better(kept, {score, JobOrder::of(job), std::string{job.id_text}});
}

void Group::merge(Group&& other) {
    for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i].value += other.sums_.at(i).value;
    for (std::size_t i = 0; i < distincts_.size(); ++i) distincts_[i].merge(other.distincts_.at(i));
    for (std::size_t i = 0; i < bests_.size(); ++i) {
        if (other.bests_.at(i)) keep_better(bests_[i], std::move(*other.bests_[i]));
    }
}

void merge_groups(Groups& into, Groups&& other) {
    into.merge(other);
    for (auto& [key, group] : other) into.at(key).merge(std::move(group));
}

struct Fold::Map {
    absl::flat_hash_map<std::string, Group> groups;
};

Fold::Fold(const Shape& shape) : shape_{shape}, map_{std::make_unique<Map>()} {}

Fold::Fold(Fold&& other) noexcept = default;

Fold::~Fold() = default;

Group& Fold::operator[](std::string_view key) {
    return map_->groups.try_emplace(absl::string_view{key.data(), key.size()}, shape_).first->second;
}

Groups Fold::take() {
    Groups sorted;
    for (auto& [key, group] : map_->groups) sorted.emplace(key, std::move(group));
    map_->groups.clear();
    return sorted;
}

}  // namespace sluice
