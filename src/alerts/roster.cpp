#include "alerts/roster.hpp"

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <utility>

namespace sluice {
namespace {

// A key that is compared and hashed without a loop or a call.
struct Words {
    std::uint64_t first = 0, second = 0, third = 0;

    bool operator==(const Words&) const = default;
};

struct WordsHash {
    static std::uint64_t mix(std::uint64_t value) {
        __extension__ const auto product = static_cast<unsigned __int128>(value) * 0x9E3779B97F4A7C15;
        return static_cast<std::uint64_t>(product ^ product >> 64);
    }

    std::size_t operator()(const Words& key) const { return mix(mix(mix(key.first) + key.second) + key.third); }
};

using Addresses = std::array<const char*, 5>;

struct AddressesHash {
    std::size_t operator()(const Addresses& key) const {
        std::uint64_t sum = 0;
        for (const char* address : key) sum = std::rotl(sum, 13) + reinterpret_cast<std::uintptr_t>(address);
        return WordsHash::mix(sum);
    }
};

// Where == would call memcmp.
struct AddressesEqual {
    bool operator()(const Addresses& a, const Addresses& b) const {
        return a[0] == b[0] && a[1] == b[1] && a[2] == b[2] && a[3] == b[3] && a[4] == b[4];
    }
};

std::uint64_t pair_of(std::uint32_t high, std::uint32_t low) {
    return std::uint64_t{high} << 32 | low;
}

constexpr std::size_t longest_packed = 16;

// The pieces overlap as needed to hold every byte, so with the size they tell any two short names apart.
Words packed(std::string_view name) {
    const std::size_t size = name.size();
    if (size == 0) return {};
    const auto byte = [&](std::size_t at) { return std::uint64_t{static_cast<std::uint8_t>(name[at])}; };
    if (size < 4) return {byte(0) << 16 | byte(size / 2) << 8 | byte(size - 1), 0, size};
    const auto four = [&](std::size_t at) {
        std::uint32_t bytes = 0;
        std::memcpy(&bytes, name.data() + at, sizeof bytes);
        return bytes;
    };
    const std::size_t inner = size / 8 * 4;
    return {pair_of(four(0), four(inner)), pair_of(four(size - 4), four(size - 4 - inner)), size};
}

class Names {
public:
    std::uint32_t id_of(std::string_view name) {
        if (name.size() <= longest_packed) {
            const auto found = short_.find(packed(name));
            if (found != short_.end()) return found->second;
        }
        return id_of_long_or_new(name);
    }

private:
    std::uint32_t id_of_long_or_new(std::string_view name) {
        const auto next = static_cast<std::uint32_t>(short_.size() + long_.size());
        if (name.size() <= longest_packed) return short_[packed(name)] = next;
        return long_.try_emplace(absl::string_view{name.data(), name.size()}, next).first->second;
    }

    absl::flat_hash_map<Words, std::uint32_t, WordsHash> short_;
    absl::flat_hash_map<std::string, std::uint32_t> long_;
};

}  // namespace

struct Roster::Tables {
    struct Seat {
        std::uint32_t id, queue;
    };

    Names clusters, partitions, qoses, accounts, users;
    absl::flat_hash_map<Words, std::uint32_t, WordsHash> queues;
    absl::flat_hash_map<Words, Seat, WordsHash> seats;
    std::uint64_t segment = 0;
    absl::flat_hash_map<Addresses, NameIds, AddressesHash, AddressesEqual> in_segment;
};

Roster::Roster() : tables_{std::make_unique<Tables>()} {}

Roster::~Roster() = default;

NameIds Roster::ids_of(const Job& job, bool wants_seats) {
    Tables& tables = *tables_;
    const std::uint32_t user = tables.users.id_of(job.user);
    const std::uint32_t partition = tables.partitions.id_of(job.partition);
    const Words queue{pair_of(tables.clusters.id_of(job.cluster), partition), tables.qoses.id_of(job.qos)};
    const auto count = [](const auto& table) { return static_cast<std::uint32_t>(table.size()); };
    const auto queue_id = [&] { return tables.queues.try_emplace(queue, count(tables.queues)).first->second; };
    if (!wants_seats) return {user, partition, queue_id()};

    const Words key{queue.first, queue.second, pair_of(tables.accounts.id_of(job.account), user)};
    auto seat = tables.seats.find(key);
    if (seat == tables.seats.end())
        seat = tables.seats.emplace(key, Tables::Seat{count(tables.seats), queue_id()}).first;
    return {user, partition, seat->second.queue, seat->second.id, true};
}

NameIds Roster::ids_of_stored(const Job& job, std::uint64_t segment, bool wants_seats) {
    if (!wants_seats) return ids_of(job, false);
    auto& known = tables_->in_segment;
    if (std::exchange(tables_->segment, segment) != segment) known.erase(known.begin(), known.end());
    const auto [entry, is_new] = known.try_emplace(
        {job.cluster.data(), job.partition.data(), job.qos.data(), job.account.data(), job.user.data()});
    if (is_new) entry->second = ids_of(job, true);
    return entry->second;
}

}  // namespace sluice
