// The values of one column of a segment that is being filled, in the order in which they came.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "model/columns.hpp"

namespace sluice {

class StagedColumn {
public:
    void add(std::int64_t value) {
        if (wide_.empty() && std::in_range<std::int32_t>(value)) [[likely]]
            return narrow_.push_back(static_cast<std::int32_t>(value));
        add_wide(value);
    }
    void add(Maybe value) { add(value.value_or(unknown_value)); }
    // Its value is then a code for the text.
    void add_text(std::string_view text);

    std::size_t size() const { return wide_.empty() ? narrow_.size() : wide_.size(); }
    std::int64_t operator[](std::size_t row) const { return wide_.empty() ? narrow_[row] : wide_[row]; }
    std::size_t bytes() const { return 4 * narrow_.size() + 8 * wide_.size() + 2 * texts_.size(); }

    void gather(std::span<const std::uint32_t> rows, std::vector<std::int64_t>& values) const;
    // Numbers the texts anew in the order of `values`, so that neighbouring rows have neighbouring texts, and gives
    // them in that order, each ending in NUL.
    std::string renumber_texts(std::span<std::int64_t> values) const;

    // Keeps the memory.
    void clear();

private:
    void add_wide(std::int64_t value);
    std::string_view text_of(std::size_t code) const;

    // Only one of the two is in use.
    std::vector<std::int32_t> narrow_;
    std::vector<std::int64_t> wide_;
    std::string texts_;
    std::vector<std::size_t> text_starts_;
    absl::flat_hash_map<std::string, std::int64_t> codes_;
};

}  // namespace sluice
