#include "query/roster.hpp"

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bit>
#include <cstring>
#include <string>

namespace sluice {
namespace {

// A key that is compared and hashed without a loop or a call.
template <std::size_t Count>
struct Words {
    std::array<std::uint64_t, Count> words{};

    // Word by word: a vector load of words that were just stored would have to wait for them.
    bool operator==(const Words& other) const {
#pragma GCC unroll 10
        for (std::size_t i = 0; i < Count; ++i) {
            if (words[i] != other.words[i]) return false;
        }
        return true;
    }

    template <class State>
    friend State AbslHashValue(State state, const Words& key) {
        std::uint64_t sum = 0;
        for (const std::uint64_t word : key.words) sum = std::rotl((sum + word) * 0x9E3779B97F4A7C15, 31);
        return State::combine(std::move(state), sum);
    }
};

// Gives each name two words that no other has.
class Packer {
public:
    struct Name {
        std::uint64_t first, second;
    };

    // The pieces overlap as needed to hold every byte, so with the size they tell any two short names apart.
    [[gnu::always_inline]] Name operator()(std::string_view name) {
        const std::size_t size = name.size();
        const auto bytes = [&](std::size_t at, auto piece) {
            std::memcpy(&piece, name.data() + at, sizeof piece);
            return std::uint64_t{piece};
        };
        if (size > 15) return number_of_long(name);
        if (size >= 8)
            return {bytes(0, std::uint64_t{}), (bytes(size - 8, std::uint64_t{}) & ~std::uint64_t{0xFF}) | size};
        if (size >= 4) return {bytes(0, std::uint32_t{}) << 32 | bytes(size - 4, std::uint32_t{}), size};
        if (size >= 2) return {bytes(0, std::uint16_t{}) << 16 | bytes(size - 2, std::uint16_t{}), size};
        return {size == 1 ? bytes(0, std::uint8_t{}) : 0, size};
    }

private:
    Name number_of_long(std::string_view name) {
        return {long_.try_emplace(absl::string_view{name.data(), name.size()}, long_.size()).first->second, 16};
    }

    absl::flat_hash_map<std::string, std::uint64_t> long_;
};

template <class Table>
std::uint32_t next_id(const Table& table) {
    return static_cast<std::uint32_t>(table.size());
}

}  // namespace

// The large tables are out of the cache by the time they are needed, so a job looks into only one of them.
struct Roster::Tables {
    struct Queue {
        std::uint32_t id, partition;
    };
    struct Seat {
        std::uint32_t id, user;
    };

    std::uint32_t user_id(Packer::Name user) {
        return users.try_emplace({{user.first, user.second}}, next_id(users)).first->second;
    }

    Packer pack;
    absl::flat_hash_map<Words<2>, std::uint32_t> users, partitions;
    absl::flat_hash_map<Words<6>, Queue> queues;
    absl::flat_hash_map<Words<5>, Seat> seats;
    Words<10> last{{~std::uint64_t{0}, ~std::uint64_t{0}}};
};

Roster::Roster() : tables_{std::make_unique<Tables>()} {}

Roster::~Roster() = default;

void Roster::identify(const Job& job, NameIds& ids) {
    Tables& tables = *tables_;
    const auto user = tables.pack(job.user);
    const auto cluster = tables.pack(job.cluster);
    const auto partition = tables.pack(job.partition);
    const auto qos = tables.pack(job.qos);
    // No name has this size, so the first job that needs a seat differs from the one before.
    const auto account = ids.wants_seats ? tables.pack(job.account) : Packer::Name{0, 17};
    const Words<10> all{{user.first, user.second, cluster.first, cluster.second, partition.first, partition.second,
                         qos.first, qos.second, account.first, account.second}};
    // An array's tasks follow one another.
    if (all == tables.last) return;
    tables.last = all;

    const auto [queue, is_new_queue] = tables.queues.try_emplace(
        {{cluster.first, cluster.second, partition.first, partition.second, qos.first, qos.second}},
        Tables::Queue{next_id(tables.queues), 0});
    if (is_new_queue) {
        queue->second.partition =
            tables.partitions.try_emplace({{partition.first, partition.second}}, next_id(tables.partitions))
                .first->second;
    }
    ids.queue = queue->second.id;
    ids.partition = queue->second.partition;
    if (!ids.wants_seats) {
        ids.user = tables.user_id(user);
        return;
    }
    const auto [seat, is_new_seat] = tables.seats.try_emplace(
        {{user.first, user.second, account.first, account.second, ids.queue}}, Tables::Seat{next_id(tables.seats), 0});
    if (is_new_seat) seat->second.user = tables.user_id(user);
    ids.user = seat->second.user;
    ids.seat = seat->second.id;
}

}  // namespace sluice
