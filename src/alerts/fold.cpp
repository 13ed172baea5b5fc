#include "alerts/fold.hpp"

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

Group& Fold::operator[](std::string_view key) {
    const auto found = groups_.find(key);
    return found != groups_.end() ? found->second : groups_.try_emplace(std::string{key}, shape_).first->second;
}

Groups Fold::take() {
    Groups sorted;
    for (auto& [key, group] : groups_) sorted.emplace(key, std::move(group));
    groups_.clear();
    return sorted;
}

}  // namespace sluice
