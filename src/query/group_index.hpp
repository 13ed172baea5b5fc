// Gives each distinct key of one query a dense number, by which its sums are found in plain arrays.
#pragma once

#include "query/query.hpp"

namespace sluice {

class GroupIndex {
public:
    // `ids` gets one for each of the frame's rows. `part_codes` is null unless the rows were spread by `spread`.
    void find(const RowFrame& frame, std::span<const Col> key, const Spread* spread, const std::uint32_t* part_codes,
              std::uint32_t* ids);

    // By number.
    const std::vector<std::string>& keys() const { return keys_; }

private:
    // The codes of the key's columns, then that of the part plus 1.
    using Codes = std::array<std::uint32_t, Query::most_key_columns + 1>;
    static constexpr std::uint32_t no_group = ~std::uint32_t{0};
    struct Slot {
        Codes codes{};
        std::uint32_t id = no_group;
    };

    void find_by_name(const RowFrame& frame, Col column, std::uint32_t* ids);
    Slot& slot_of(const Codes& codes);
    std::uint32_t add(Codes codes, Batch& batch, std::span<const Col> key, const Spread* spread);

    std::vector<std::string> keys_;
    std::vector<std::uint32_t> by_name_;               // for a key of one column
    std::vector<Slot> slots_ = std::vector<Slot>(16);  // for any other
    std::size_t taken_ = 0;
};

}  // namespace sluice
