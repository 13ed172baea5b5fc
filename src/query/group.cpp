#include "query/group.hpp"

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
    : sums_(shape.sums.size()), partitions_(shape.partitions), samples_(shape.samples), lists_(shape.lists) {
    for (const Top& top : shape.tops) tops_.push_back({top.size, {}});
}

void Group::add(Partitions partitions, std::string_view name) {
    auto& names = partitions_[partitions.slot];
    if (!names.contains(name)) names.emplace(name);
}

void Group::Ranking::add(KeptJob&& job) {
    const auto place = std::partition_point(jobs.begin(), jobs.end(), [&](const KeptJob& kept) {
        return kept.score != job.score ? kept.score > job.score : is_earlier(kept, job);
    });
    const auto index = place - jobs.begin();
    if (std::cmp_greater_equal(index, size)) return;
    if (jobs.size() == size) jobs.pop_back();
    jobs.insert(jobs.begin() + index, std::move(job));
}

void Group::merge(Group&& other) {
    for (std::size_t i = 0; i < other.sums_.size(); ++i) sums_.at(i).value += other.sums_[i].value;
    for (std::size_t i = 0; i < other.partitions_.size(); ++i) partitions_.at(i).merge(other.partitions_[i]);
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

std::string_view key_part(std::string_view key, std::size_t index) {
    for (; index > 0; --index) take_until(key, '\0');
    return take_until(key, '\0');
}

}  // namespace sluice
