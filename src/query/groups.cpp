#include "query/groups.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace sluice {
namespace {

// `places` has each of the other's groups' place among all `count`.
template <class T, class Merge>
void merge_slots(std::vector<std::vector<T>>& into, std::vector<std::vector<T>>& other,
                 const std::vector<std::size_t>& places, std::size_t count, Merge merge) {
    into.resize(std::max(into.size(), other.size()));
    for (std::size_t slot = 0; slot < into.size(); ++slot) {
        into[slot].resize(count);
        for (std::size_t i = 0; slot < other.size() && i < places.size(); ++i)
            merge(into[slot][places[i]], other[slot].at(i), slot);
    }
}

template <class T>
void append(std::vector<T>& into, std::vector<T>& other) {
    if (into.empty()) return into.swap(other);
    std::move(other.begin(), other.end(), std::back_inserter(into));
}

// Of two lists that are in that order.
template <class T, class Order>
void merge_in_order(std::vector<T>& into, std::vector<T>& other, Order order) {
    const auto own = std::ssize(into);
    append(into, other);
    std::inplace_merge(into.begin(), into.begin() + own, into.end(), order);
}

}  // namespace

void offer_to_top(std::vector<KeptJob>& jobs, std::size_t size, KeptJob&& job) {
    const auto place = std::partition_point(jobs.begin(), jobs.end(), [&](const KeptJob& kept) {
        return kept.score != job.score ? kept.score > job.score : is_earlier(kept, job);
    });
    const auto index = place - jobs.begin();
    if (std::cmp_greater_equal(index, size)) return;
    if (jobs.size() == size) jobs.pop_back();
    jobs.insert(jobs.begin() + index, std::move(job));
}

void Groups::merge(Groups&& other) {
    std::vector<std::size_t> places;
    if (!other.keys.empty()) {
        // Room first, since the map points into the keys.
        keys.reserve(keys.size() + other.keys.size());
        absl::flat_hash_map<std::string_view, std::size_t> by_key;
        for (const std::string& key : keys) by_key.emplace(key, by_key.size());
        for (std::string& key : other.keys) {
            const auto found = by_key.find(key);
            places.push_back(found == by_key.end() ? keys.size() : found->second);
            if (found == by_key.end()) keys.push_back(std::move(key));
        }
    }
    const std::size_t count = keys.size();
    merge_slots(sums, other.sums, places, count, [](Total& into, Total more, std::size_t) { into.add(more.value()); });
    merge_slots(names, other.names, places, count, [](auto& into, auto& more, std::size_t) {
        merge_in_order(into, more, std::less<>{});
        into.erase(std::unique(into.begin(), into.end()), into.end());
    });
    merge_slots(tops, other.tops, places, count, [&](auto& into, auto& more, std::size_t slot) {
        for (KeptJob& job : more) offer_to_top(into, top_sizes.at(slot), std::move(job));
    });
    merge_slots(samples, other.samples, places, count, [](auto& into, auto& more, std::size_t) { append(into, more); });
    merge_slots(lists, other.lists, places, count,
                [](auto& into, auto& more, std::size_t) { merge_in_order(into, more, is_earlier); });
}

std::vector<Group> Groups::in_order() const {
    std::vector<Group> groups;
    groups.reserve(keys.size());
    for (std::size_t index = 0; index < keys.size(); ++index) groups.emplace_back(*this, index);
    std::sort(groups.begin(), groups.end(), [](Group a, Group b) { return a.key() < b.key(); });
    return groups;
}

std::string_view Group::key(std::size_t part) const {
    std::string_view rest = key();
    for (; part > 0; --part) take_until(rest, '\0');
    return take_until(rest, '\0');
}

Wide total_of(const GroupList& groups, Sum sum) {
    Wide total = 0;
    for (const Group group : groups) total += group[sum];
    return total;
}

std::vector<KeptJob> top_of(const GroupList& groups, Top top, std::size_t size) {
    std::vector<KeptJob> best;
    for (const Group group : groups) {
        for (const KeptJob& job : group[top]) offer_to_top(best, size, KeptJob{job});
    }
    return best;
}

double mean_of(std::span<const double> values) {
    // In fixed point, which is exact enough that a mean which should be just at a threshold is.
    constexpr double unit = 0x1p62;
    Wide sum = 0;
    for (const double value : values) {
        const auto whole = static_cast<std::int64_t>(std::min(value, 1e9));
        sum +=
            (Wide{whole} << 62) + static_cast<std::int64_t>((std::min(value, 1e9) - static_cast<double>(whole)) * unit);
    }
    return values.empty() ? 0 : static_cast<double>(sum) / unit / static_cast<double>(values.size());
}

double percentile_of(std::vector<double> values, int percent) {
    const std::int64_t hundredths = (std::ssize(values) - 1) * percent;
    const auto lower = values.begin() + hundredths / 100;
    std::nth_element(values.begin(), lower, values.end());
    if (hundredths % 100 == 0) return *lower;
    const double upper = *std::min_element(lower + 1, values.end());
    // The general form can differ from JDS's median in the last bit, which decides a tie in rounding.
    if (hundredths % 100 == 50) return (*lower + upper) / 2;
    return *lower + (upper - *lower) * static_cast<double>(hundredths % 100) / 100;
}

double median_of(std::vector<double> values) {
    return values.empty() ? 0 : percentile_of(std::move(values), 50);
}

}  // namespace sluice
