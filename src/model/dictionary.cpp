#include "model/dictionary.hpp"

#include <absl/container/flat_hash_map.h>

#include <cstring>
#include <utility>
#include <vector>

namespace sluice {
namespace {

// Two words that no other name has, which are compared and hashed without a loop or a call.
using PackedName = std::pair<std::uint64_t, std::uint64_t>;

constexpr std::int64_t no_code = -1;
constexpr std::uint64_t seed = 0xD6E8'FEB8'6659'FDD3;

}  // namespace

struct Dictionary::Table {
    // The pieces overlap as needed to hold every byte, so with the size they tell any two short names apart.
    [[gnu::always_inline]] PackedName pack(std::string_view name) {
        const std::size_t size = name.size();
        const auto bytes = [&](std::size_t at, auto piece) {
            std::memcpy(&piece, name.data() + at, sizeof piece);
            return std::uint64_t{piece};
        };
        if (size > 15) return pack_long(name);
        if (size >= 8)
            return {bytes(0, std::uint64_t{}), (bytes(size - 8, std::uint64_t{}) & ~std::uint64_t{0xFF}) | size};
        if (size >= 4) return {bytes(0, std::uint32_t{}) << 32 | bytes(size - 4, std::uint32_t{}), size};
        if (size >= 2) return {bytes(0, std::uint16_t{}) << 16 | bytes(size - 2, std::uint16_t{}), size};
        return {size == 1 ? bytes(0, std::uint8_t{}) : 0, size};
    }

    PackedName pack_long(std::string_view name) {
        return {long_names.try_emplace(absl::string_view{name.data(), name.size()}, long_names.size()).first->second,
                16};
    }

    absl::flat_hash_map<std::string, std::uint64_t> long_names;
    struct Slot {
        PackedName name;
        std::int64_t code = no_code;
    };

    // The name's own, or else the free one that it would get.
    [[gnu::always_inline]] Slot& slot_of(PackedName name) {
        constexpr std::uint64_t odd = 0x9E37'79B9'7F4A'7C15;
        const __uint128_t product = static_cast<__uint128_t>(name.first ^ odd) * (name.second ^ seed);
        for (auto place = static_cast<std::size_t>(product >> 64 ^ product);; ++place) {
            Slot& slot = slots[place & (slots.size() - 1)];
            if (slot.name == name || slot.code == no_code) return slot;
        }
    }

    void set(PackedName name, std::int64_t code) {
        slot_of(name) = {name, code};
        if (++taken * 3 < slots.size()) return;
        for (const Slot& old : std::exchange(slots, std::vector<Slot>(2 * slots.size()))) {
            if (old.code != no_code) slot_of(old.name) = old;
        }
    }

    std::vector<Slot> slots = std::vector<Slot>(64);
    std::size_t taken = 0;
};

Dictionary::Dictionary() : table_{std::make_unique<Table>()} {
    code_of("");
}

Dictionary::Dictionary(Dictionary&& other) noexcept = default;
Dictionary::~Dictionary() = default;

void Dictionary::encode(std::span<const std::string_view> names, std::int64_t* codes) {
    for (const std::string_view name : names) {
        const PackedName key = table_->pack(name);
        std::int64_t code = table_->slot_of(key).code;
        if (code == no_code) [[unlikely]] {
            code = std::ssize(names_);
            table_->set(key, code);
            names_.emplace_back(name);
        }
        *codes++ = code;
    }
}

std::int64_t Dictionary::code_of(std::string_view name) {
    std::int64_t code = 0;
    encode({&name, 1}, &code);
    return code;
}

void Dictionary::rename(std::string_view old_name, std::int64_t code) {
    table_->set(table_->pack(old_name), code);
}

}  // namespace sluice
