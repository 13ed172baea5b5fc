// What AllocTRES lists were found to mean, by their bytes. A site's jobs come in a few hundred shapes.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "base/swar.hpp"
#include "model/tres.hpp"

namespace sluice {

class AllocationCache {
public:
    // Null unless `tres` was the last list to be kept in its slot.
    const Allocation* find(std::string_view tres) const {
        if (!fits(tres) || slots_.empty()) return nullptr;
        const Slot& slot = slots_[slot_of(tres)];
        return std::string_view{slot.text.data(), slot.length} == tres ? &slot.allocation : nullptr;
    }

    void keep(std::string_view tres, const Allocation& allocation) {
        if (!fits(tres)) return;
        slots_.resize(std::size_t{1} << slot_bits);
        Slot& slot = slots_[slot_of(tres)];
        slot.length = tres.size();
        std::copy(tres.begin(), tres.end(), slot.text.begin());
        slot.allocation = allocation;
    }

private:
    static constexpr std::size_t least_bytes = 16;
    static constexpr std::size_t most_bytes = 80;
    static constexpr int slot_bits = 10;

    struct Slot {
        std::size_t length = 0;
        std::array<char, most_bytes> text{};
        Allocation allocation;
    };

    static bool fits(std::string_view tres) { return tres.size() >= least_bytes && tres.size() <= most_bytes; }

    // From where the figures stand: billing or cores at the start, GPUs in the middle, memory and nodes at the end.
    static std::size_t slot_of(std::string_view tres) {
        constexpr std::uint64_t odd = 0x9E3779B97F4A7C15;
        std::uint64_t hash = tres.size();
        for (const std::size_t at : {std::size_t{4}, tres.size() / 2, tres.size() - 16, tres.size() - 8})
            hash = (std::rotl(hash, 29) ^ word_at(tres.data() + at)) * odd;
        return hash >> (64 - slot_bits);
    }

    std::vector<Slot> slots_;  // made at the first list, since many dumps have none
};

}  // namespace sluice
