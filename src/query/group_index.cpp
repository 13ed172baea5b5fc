#include "query/group_index.hpp"

#include <utility>

namespace sluice {

void GroupIndex::find_by_name(const RowFrame& frame, Col column, std::uint32_t* ids) {
    const std::int64_t* codes = frame.batch.values(column, frame.rows);
    const Dictionary& names = frame.batch.names(column);
    by_name_.resize(names.size(), no_group);
    for (const RowIndex row : frame.rows) {
        std::uint32_t& id = by_name_[static_cast<std::size_t>(codes[row])];
        if (id == no_group) [[unlikely]] {
            id = static_cast<std::uint32_t>(keys_.size());
            keys_.push_back(names[codes[row]]);
        }
        *ids++ = id;
    }
}

// The key's own, or else the free one that it would get.
inline GroupIndex::Slot& GroupIndex::slot_of(const Codes& codes) {
    constexpr std::uint64_t odd = 0x9E37'79B9'7F4A'7C15;
    std::uint64_t hash = 0;
    for (const std::uint32_t code : codes) hash = hash * 1'000'003 + code;
    for (auto place = static_cast<std::size_t>(hash * odd >> 32);; ++place) {
        Slot& slot = slots_[place & (slots_.size() - 1)];
        std::uint32_t difference = 0;
        for (std::size_t i = 0; i < codes.size(); ++i) difference |= slot.codes[i] ^ codes[i];
        if (difference == 0 || slot.id == no_group) return slot;
    }
}

std::uint32_t GroupIndex::add(Codes codes, Batch& batch, std::span<const Col> key, const Spread* spread) {
    const auto id = static_cast<std::uint32_t>(keys_.size());
    slot_of(codes) = {codes, id};
    if (2 * ++taken_ >= slots_.size()) {
        for (const Slot& old : std::exchange(slots_, std::vector<Slot>(4 * slots_.size()))) {
            if (old.id != no_group) slot_of(old.codes) = old;
        }
    }
    std::string& text = keys_.emplace_back();
    for (std::size_t i = 0; i < key.size(); ++i) text.append(batch.names(key[i])[codes[i]]).push_back('\0');
    if (spread) {
        text += spread->name_of(codes.back() - 1);
    } else if (!text.empty()) {
        text.pop_back();
    }
    return id;
}

void GroupIndex::find(const RowFrame& frame, std::span<const Col> key, const Spread* spread,
                      const std::uint32_t* part_codes, std::uint32_t* ids) {
    if (key.size() == 1 && !spread) return find_by_name(frame, key[0], ids);
    static constexpr std::array<std::int64_t, most_rows> zeros{};
    std::array<const std::int64_t*, Query::most_key_columns> columns{};
    for (std::size_t i = 0; i < columns.size(); ++i)
        columns[i] = i < key.size() ? frame.batch.values(key[i], frame.rows) : zeros.data();
    for (std::size_t place = 0; place < frame.rows.size(); ++place) {
        const auto code = [&](std::size_t i) { return static_cast<std::uint32_t>(columns[i][frame.rows[place]]); };
        const Codes codes{code(0), code(1), code(2), code(3), spread ? part_codes[place] + 1 : 0};
        const std::uint32_t id = slot_of(codes).id;
        ids[place] = id != no_group ? id : add(codes, frame.batch, key, spread);
    }
}

}  // namespace sluice
