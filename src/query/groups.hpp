// What a query found: groups of jobs, by user as a rule, with an array for each of its sums and lists.
// Merging is exact and commutative, so the result does not depend on how the jobs were split among ranks.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/kept_job.hpp"

namespace sluice {

// Handles on what a query has declared.
struct Sum {
    std::size_t slot = 0;
};
// The distinct names in a column.
struct NameSet {
    std::size_t slot = 0;
};
// The jobs with the highest scores, and of equals the earliest.
struct Top {
    std::size_t slot = 0;
};
// These two grow with the jobs, so they stay on their rank unless their group is a finalist.
struct Samples {
    std::size_t slot = 0;
};
struct JobList {
    std::size_t slot = 0;
};

// Keeps `jobs` the best `size` of those offered, the best first.
void offer_to_top(std::vector<KeptJob>& jobs, std::size_t size, KeptJob&& job);

class Group;

// Each member but the first two is by slot, and then by group.
struct Groups {
    // A Wide, of which a small amount touches only the lower half.
    class Total {
    public:
        Wide value() const { return Wide{high_} << 64 | low_; }

        void add(Wide amount) {
            const auto more = static_cast<std::int64_t>(amount >> 64);
            const bool carries = __builtin_add_overflow(low_, static_cast<std::uint64_t>(amount), &low_);
            if (carries || more != 0) [[unlikely]]
                high_ += more + (carries ? 1 : 0);
        }

        template <class Archive>
        void serialize(Archive& archive) {
            archive(low_, high_);
        }

    private:
        std::uint64_t low_ = 0;
        std::int64_t high_ = 0;
    };
    template <class T>
    using Lists = std::vector<std::vector<std::vector<T>>>;

    std::vector<std::string> keys;  // their parts, with a NUL between them
    std::vector<std::uint64_t> top_sizes;
    std::vector<std::vector<Total>> sums;
    Lists<std::string> names;
    Lists<KeptJob> tops;
    Lists<double> samples;
    Lists<KeptJob> lists;

    // `other` may lack slots.
    void merge(Groups&& other);

    // In key order. They point here.
    std::vector<Group> in_order() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(keys, top_sizes, sums, names, tops, samples, lists);
    }
};

// A view of one group.
class Group {
public:
    Group(const Groups& groups, std::size_t index) : groups_{&groups}, index_{index} {}

    const std::string& key() const { return groups_->keys[index_]; }
    std::string_view key(std::size_t part) const;

    Wide operator[](Sum sum) const { return groups_->sums[sum.slot][index_].value(); }
    std::int64_t count(Sum sum) const { return static_cast<std::int64_t>((*this)[sum]); }
    // In ascending order.
    const std::vector<std::string>& operator[](NameSet set) const { return groups_->names[set.slot][index_]; }
    const std::vector<KeptJob>& operator[](Top top) const { return groups_->tops[top.slot][index_]; }
    // In no order.
    const std::vector<double>& operator[](Samples samples) const { return groups_->samples[samples.slot][index_]; }
    // In sacct's order.
    const std::vector<KeptJob>& operator[](JobList list) const { return groups_->lists[list.slot][index_]; }

private:
    const Groups* groups_;
    std::size_t index_;
};

using GroupList = std::vector<Group>;

Wide total_of(const GroupList& groups, Sum sum);
// The best `size` of all their tops.
std::vector<KeptJob> top_of(const GroupList& groups, Top top, std::size_t size);

// The same in any order of the values, which are not negative; 0 of none.
double mean_of(std::span<const double> values);
double median_of(std::vector<double> values);
// Interpolated between the two nearest ranks, as numpy and spreadsheets do it. There must be a value.
double percentile_of(std::vector<double> values, int percent);

}  // namespace sluice
