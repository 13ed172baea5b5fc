#include "alerts/fold.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

template <class T>
void append_each(std::vector<std::vector<T>>& into, std::vector<std::vector<T>>& other) {
    into.resize(std::max(into.size(), other.size()));
    for (std::size_t i = 0; i < other.size(); ++i)
        std::move(other[i].begin(), other[i].end(), std::back_inserter(into[i]));
}

}  // namespace

Group::Group(const Shape& shape)
    : sums_(shape.sums), distincts_(shape.distincts), samples_(shape.samples), lists_(shape.lists) {
    for (const std::size_t size : shape.top_sizes) tops_.push_back({size, {}});
}

void Group::add(Distinct distinct, std::string_view name) {
    auto& names = distincts_[distinct.slot];
    if (!names.contains(name)) names.emplace(name);
}

void Group::Ranking::add(KeptJob&& job) {
    const auto place = std::partition_point(jobs.begin(), jobs.end(), [&](const KeptJob& kept) {
        return kept.score != job.score ? kept.score > job.score : is_earlier(kept, job);
    });
    jobs.insert(place, std::move(job));
    if (jobs.size() > size) jobs.pop_back();
}

bool Group::would_keep(Top top, std::int64_t score, const MeasuredJob& job) const {
    const std::vector<KeptJob>& kept = tops_[top.slot].jobs;
    if (kept.size() < top.size) return true;
    return !kept.empty() &&
           (score != kept.back().score ? score > kept.back().score : job.record().submit <= kept.back().order.submit);
}

void Group::offer(Top top, std::int64_t score, const MeasuredJob& job, const Figures& figures) {
    if (would_keep(top, score, job)) tops_[top.slot].add(KeptJob::of(job, score, figures));
}

void Group::merge(Group&& other) {
    for (std::size_t i = 0; i < other.sums_.size(); ++i) sums_.at(i).value += other.sums_[i].value;
    for (std::size_t i = 0; i < other.distincts_.size(); ++i) distincts_.at(i).merge(other.distincts_[i]);
    for (std::size_t i = 0; i < other.tops_.size(); ++i) {
        for (KeptJob& job : other.tops_[i].jobs) tops_.at(i).add(std::move(job));
    }
    append_each(samples_, other.samples_);
    append_each(lists_, other.lists_);
}

Group Group::take_details() {
    Group details;
    details.samples_ = std::exchange(samples_, {});
    details.lists_ = std::exchange(lists_, {});
    return details;
}

void Group::sort_details() {
    for (auto& values : samples_) std::sort(values.begin(), values.end());
    for (auto& jobs : lists_) std::sort(jobs.begin(), jobs.end(), is_earlier);
}

double mean_of(const std::vector<double>& sorted) {
    // Compensated, as pandas adds, so that a mean which should be exactly at a threshold is.
    double sum = 0;
    double lost = 0;
    for (const double value : sorted) {
        const double next = sum + (value - lost);
        lost = (next - sum) - (value - lost);
        sum = next;
    }
    return sorted.empty() ? 0 : sum / static_cast<double>(sorted.size());
}

double median_of(const std::vector<double>& sorted) {
    return sorted.empty() ? 0 : (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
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

Group& Fold::of(std::initializer_list<std::string_view> parts) {
    key_.clear();
    for (const std::string_view part : parts) key_.append(part).push_back('\0');
    return (*this)[key_];
}

std::string_view key_part(std::string_view key, std::size_t index) {
    for (; index > 0; --index) take_until(key, '\0');
    return take_until(key, '\0');
}

Groups Fold::take() {
    Groups sorted;
    for (auto& [key, group] : map_->groups) sorted.emplace(key, std::move(group));
    map_->groups.clear();
    return sorted;
}

}  // namespace sluice
