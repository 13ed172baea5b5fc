// The state that every alert keeps: groups of jobs, by user as a rule, each with a few mergeable pieces.
// Merging is exact and commutative, so the result does not depend on how the jobs were split among ranks.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"
#include "model/kept_job.hpp"

namespace sluice {

// Handles on a group's pieces, which an alert declares once. `cell` is the piece's place in the fold's row.
struct Sum {
    std::size_t slot;
    std::size_t cell;
};
// The names of the jobs' partitions.
struct Partitions {
    std::size_t slot;
    std::size_t cell;
};
// The jobs with the highest scores, and of equals the earliest.
struct Top {
    std::size_t slot;
    std::size_t cell;
    std::size_t size;
};
// These two grow with the jobs, so they stay on their rank unless the alert asks for that group's details.
struct Samples {
    std::size_t slot;
};
struct JobList {
    std::size_t slot;
};

struct Shape {
    std::size_t cells = 0;
    std::vector<Sum> sums;
    std::size_t partitions = 0;
    std::vector<Top> tops;
    std::size_t samples = 0;
    std::size_t lists = 0;
    bool keeps_fits = false;
    bool trusts_multi_gpu_peaks = false;  // in those
};

class Group {
public:
    Group() = default;
    explicit Group(const Shape& shape);

    void add(Sum sum, Wide amount) { sums_[sum.slot].value += amount; }
    void add(Partitions partitions, std::string_view name);
    void add(Top top, KeptJob&& job) { tops_[top.slot].add(std::move(job)); }
    void add(Samples samples, double value) { samples_[samples.slot].push_back(value); }
    void add(JobList list, KeptJob&& job) { lists_[list.slot].push_back(std::move(job)); }

    Wide operator[](Sum sum) const { return sums_[sum.slot].value; }
    std::int64_t count(Sum sum) const { return static_cast<std::int64_t>((*this)[sum]); }
    const std::set<std::string, std::less<>>& operator[](Partitions names) const { return partitions_[names.slot]; }
    // The best first.
    const std::vector<KeptJob>& operator[](Top top) const { return tops_[top.slot].jobs; }
    // After `sort_details`: in ascending order, and in sacct's order.
    const std::vector<double>& operator[](Samples samples) const { return samples_.at(samples.slot); }
    const std::vector<KeptJob>& operator[](JobList list) const { return lists_.at(list.slot); }

    void merge(Group&& other);
    // Moves the samples and job lists into a group of their own, which can be merged back.
    Group take_details();
    bool has_details() const { return !samples_.empty() || !lists_.empty(); }
    void sort_details();

    template <class Archive>
    void serialize(Archive& archive) {
        archive(sums_, partitions_, tops_, samples_, lists_);
    }

private:
    struct Total {
        Wide value = 0;

        template <class Archive>
        void serialize(Archive& archive) {
            auto low = static_cast<std::uint64_t>(value);
            auto high = static_cast<std::int64_t>(value >> 64);
            archive(low, high);
            value = Wide{high} << 64 | low;
        }
    };

    struct Ranking {
        std::uint64_t size = 0;
        std::vector<KeptJob> jobs;

        void add(KeptJob&& job);

        template <class Archive>
        void serialize(Archive& archive) {
            archive(size, jobs);
        }
    };

    std::vector<Total> sums_;
    std::vector<std::set<std::string, std::less<>>> partitions_;
    std::vector<Ranking> tops_;
    std::vector<std::vector<double>> samples_;
    std::vector<std::vector<KeptJob>> lists_;
};

// In key order, as a fold crosses ranks and as alerts judge it.
using Groups = std::map<std::string, Group, std::less<>>;

using GroupEntry = Groups::value_type;

void merge_groups(Groups& into, Groups&& other);

// Of a key that `Fold::of` made.
std::string_view key_part(std::string_view key, std::size_t index);

// Of values in ascending order; 0 of none.
double mean_of(const std::vector<double>& sorted);
double median_of(const std::vector<double>& sorted);

}  // namespace sluice
