// An alert's groups while jobs are being added. Every job passes here for every alert, so what a job usually touches
// lies in one row of cells, found by number. The group itself is visited only for what is new to it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "alerts/group.hpp"
#include "alerts/roster.hpp"

namespace sluice {

// Adds the job in hand to one group. It lasts until the fold is asked for another.
class GroupFeed {
public:
    GroupFeed(Group& group, Wide* cells, const NameIds& ids) : group_{group}, cells_{cells}, ids_{ids} {}

    void add(Sum sum, Wide amount) const { cells_[sum.cell] += amount; }

    // The cell has a bit for each partition that the group is known to hold.
    void add(Partitions partitions, const MeasuredJob& job) const {
        const std::uint64_t bit = ids_.partition < 64 ? std::uint64_t{1} << ids_.partition : 0;
        if ((cells_[partitions.cell] & bit) != 0) return;
        cells_[partitions.cell] |= bit;
        group_.add(partitions, job.record().partition);
    }

    // False if `offer` would certainly not keep the job. The cell has the standing of the last job of a full top.
    bool would_keep(Top top, std::int64_t score, const MeasuredJob& job) const {
        return standing(score, job.record().submit.value_or(job.record().start.value_or(0))) >= cells_[top.cell];
    }

    void offer(Top top, std::int64_t score, const MeasuredJob& job, const Figures& figures = {}) const {
        if (would_keep(top, score, job)) insert(top, score, job, figures);
    }

    void add(Samples samples, double value) const { group_.add(samples, value); }
    void keep(JobList list, const MeasuredJob& job, const Figures& figures = {}) const;

    // Higher for a higher score, and of equals for the job submitted earlier.
    static Wide standing(std::int64_t score, std::int64_t submit) {
        return Wide{score} << 64 | (static_cast<std::uint64_t>(submit) ^ ~std::uint64_t{0} >> 1);
    }

private:
    void insert(Top top, std::int64_t score, const MeasuredJob& job, const Figures& figures) const;

    Group& group_;
    Wide* cells_;
    const NameIds& ids_;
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
        if (!is_known(by_seat_, ids_.seat)) remember(by_seat_, ids_.seat, place_of(parts));
        return feed(by_seat_[ids_.seat]);
    }

    // Slower, for parts of any kind.
    GroupFeed of_any(std::initializer_list<std::string_view> parts) { return feed(place_of(parts)); }

    Groups take();

private:
    struct Map;
    using Places = std::vector<std::uint32_t>;  // in `groups_`, by id
    static constexpr std::uint32_t unknown = ~std::uint32_t{0};

    static bool is_known(const Places& places, std::uint32_t id) { return id < places.size() && places[id] != unknown; }
    static void remember(Places& places, std::uint32_t id, std::uint32_t place);
    // Makes the group if it is new.
    std::uint32_t place_of(std::string_view key);
    std::uint32_t place_of(std::initializer_list<std::string_view> parts);
    GroupFeed feed(std::uint32_t place) { return {groups_[place], &cells_[place * shape_.cells], ids_}; }

    const NameIds& ids_;
    Places by_user_;
    Places by_seat_;
    std::vector<Group> groups_;
    std::vector<Wide> cells_;  // a row for each group
    Shape shape_;
    std::unique_ptr<Map> map_;
    std::string key_;
};

}  // namespace sluice
