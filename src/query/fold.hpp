// An alert's groups while jobs are being added. Every job passes here for every alert, so what a job usually touches
// lies in one row of cells, found by number. The group itself is visited only for what is new to it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "query/group.hpp"
#include "query/roster.hpp"

namespace sluice {

class Fold;

// Adds the job in hand to one group. It lasts until the fold is asked for another.
class GroupFeed {
public:
    GroupFeed(Fold& fold, std::uint32_t place, Wide* cells) : fold_{fold}, place_{place}, cells_{cells} {}

    void add(Sum sum, Wide amount) const { cells_[sum.cell] += amount; }
    void add(Partitions partitions, const MeasuredJob& job) const;
    // Says that the job has passed its own tests, and that those of this group now decide.
    void count(const MeasuredJob& job) const {
        if (job.checks().is_traced()) [[unlikely]]
            trace(job);
    }

    // False if `offer` would certainly not keep the job. The cell has the standing of the last job of a full top.
    bool would_keep(Top top, std::int64_t score, const MeasuredJob& job) const {
        return top.size > 0 &&
               standing(score, job.record().submit.value_or(job.record().start.value_or(0))) >= cells_[top.cell];
    }

    void offer(Top top, std::int64_t score, const MeasuredJob& job, const Figures& figures = {}) const {
        if (would_keep(top, score, job)) insert(top, score, job, figures);
    }

    void add(Samples samples, double value) const;
    void keep(JobList list, std::int64_t score, const MeasuredJob& job, const Figures& figures = {}) const;

    // Higher for a higher score, and of equals for the job submitted earlier.
    static Wide standing(std::int64_t score, std::int64_t submit) {
        return Wide{score} << 64 | (static_cast<std::uint64_t>(submit) ^ ~std::uint64_t{0} >> 1);
    }

private:
    void trace(const MeasuredJob& job) const;
    KeptJob kept(const MeasuredJob& job, std::int64_t score, const Figures& figures) const;
    void insert(Top top, std::int64_t score, const MeasuredJob& job, const Figures& figures) const;

    Fold& fold_;
    std::uint32_t place_;
    Wide* cells_;
};

class Fold {
public:
    // `ids` must be those of the job in hand whenever a group is asked for.
    Fold(Shape shape, const NameIds& ids);
    Fold(Fold&& other) noexcept;
    ~Fold();

    GroupFeed of_user(const MeasuredJob& job) {
        if (!is_known(by_user_, ids_.user)) remember(by_user_, ids_.user, place_of(job.record().user));
        return feed(by_user_[ids_.user]);
    }

    // For a key of several parts, which sort in turn. They must follow from the job's cluster, partition, QOS, account
    // and user alone.
    GroupFeed of(std::initializer_list<std::string_view> parts) {
        if (ids_.seat == no_seat) {
            ids_.wants_seats = true;
            return of_any(parts);
        }
        if (!is_known(by_seat_, ids_.seat)) remember(by_seat_, ids_.seat, place_of(parts));
        return feed(by_seat_[ids_.seat]);
    }

    // Slower, for parts of any kind.
    GroupFeed of_any(std::initializer_list<std::string_view> parts) { return feed(place_of(parts)); }

    // Starts to fetch the row that the job in hand is likely to need.
    void prefetch() const {
        const Places& places = by_seat_.empty() ? by_user_ : by_seat_;
        const std::uint32_t id = by_seat_.empty() ? ids_.user : ids_.seat;
        if (!is_known(places, id)) return;
        const Wide* row = &cells_[places[id] * row_cells_];
        __builtin_prefetch(row);
        __builtin_prefetch(row + row_cells_ / 2);
        __builtin_prefetch(row + row_cells_ - 1);
    }

    Groups take();

    UnmeasuredCounts unmeasured;  // the jobs that the alert could not judge

private:
    friend class GroupFeed;
    struct Map;
    // Samples go to their groups in batches, in which the processor can wait for many groups at once.
    struct StagedSample {
        std::uint32_t place;
        std::uint32_t slot;
        double value;
    };
    using Places = std::vector<std::uint32_t>;  // in `groups_`, by id
    static constexpr std::uint32_t unknown = ~std::uint32_t{0};

    static bool is_known(const Places& places, std::uint32_t id) { return id < places.size() && places[id] != unknown; }
    static void remember(Places& places, std::uint32_t id, std::uint32_t place);
    // Makes the group if it is new.
    std::uint32_t place_of(std::string_view key);
    std::uint32_t place_of(std::initializer_list<std::string_view> parts);
    GroupFeed feed(std::uint32_t place) { return {*this, place, cells_.data() + place * row_cells_}; }
    void deliver_samples();

    const NameIds& ids_;
    Places by_user_;
    Places by_seat_;
    std::size_t row_cells_;
    std::vector<Wide> cells_;  // a row for each group
    std::vector<StagedSample> staged_;
    std::vector<Group> groups_;
    Shape shape_;
    std::unique_ptr<Map> map_;
    std::string key_;
};

// The cell has a bit for each partition that the group is known to hold.
inline void GroupFeed::add(Partitions partitions, const MeasuredJob& job) const {
    const std::uint32_t id = fold_.ids_.partition;
    const std::uint64_t bit = id < 64 ? std::uint64_t{1} << id : 0;
    if ((cells_[partitions.cell] & bit) != 0) return;
    cells_[partitions.cell] |= bit;
    fold_.groups_[place_].add(partitions, job.record().partition);
}

inline void GroupFeed::add(Samples samples, double value) const {
    constexpr std::size_t batch = 256;
    fold_.staged_.push_back({place_, static_cast<std::uint32_t>(samples.slot), value});
    if (fold_.staged_.size() == batch) fold_.deliver_samples();
}

}  // namespace sluice
