// The state that every alert keeps: groups of jobs, by user as a rule, each with a few mergeable pieces.
// Merging is exact and commutative, so the result does not depend on how the jobs were split among ranks.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"
#include "model/job.hpp"

namespace sluice {

// Handles on a group's pieces, which an alert declares once.
struct Sum {
    std::size_t slot;
};
struct Distinct {
    std::size_t slot;
};
struct Best {
    std::size_t slot;
};

struct Shape {
    std::size_t sums = 0;
    std::size_t distincts = 0;
    std::size_t bests = 0;
};

struct KeptJob {
    std::int64_t score = 0;
    JobOrder order;
    std::string id;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(score, order, id);
    }
};

class Group {
public:
    Group() = default;
    explicit Group(const Shape& shape) : sums_(shape.sums), distincts_(shape.distincts), bests_(shape.bests) {}

    void add(Sum sum, Wide amount) { sums_[sum.slot].value += amount; }
    void add(Distinct distinct, std::string_view name);
    // Keeps the job with the highest score, and of equals the earliest.
    void offer(Best best, std::int64_t score, const Job& job);

    Wide operator[](Sum sum) const { return sums_[sum.slot].value; }
    const std::set<std::string, std::less<>>& operator[](Distinct distinct) const { return distincts_[distinct.slot]; }
    const std::optional<KeptJob>& operator[](Best best) const { return bests_[best.slot]; }

    void merge(Group&& other);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(sums_, distincts_, bests_);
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

    std::vector<Total> sums_;
    std::vector<std::set<std::string, std::less<>>> distincts_;
    std::vector<std::optional<KeptJob>> bests_;
};

// In key order, as a fold crosses ranks and as alerts judge it.
using Groups = std::map<std::string, Group, std::less<>>;

void merge_groups(Groups& into, Groups&& other);

// Groups while jobs are being added.
class Fold {
public:
    explicit Fold(const Shape& shape);
    Fold(Fold&& other) noexcept;
    ~Fold();

    // The result lasts until the next call.
    Group& operator[](std::string_view key);
    Groups take();

private:
    struct Map;

    Shape shape_;
    std::unique_ptr<Map> map_;
};

}  // namespace sluice
