// A spreadsheet writes 1500 as "1,500" or "1.500", which could as well be one and a half.
#pragma once

#include <string_view>

#include "base/numbers.hpp"

namespace sluice {

// Of the number with which `text` begins.
inline bool may_be_grouped(std::string_view text) {
    const std::size_t size = text.size();
    const Maybe thousands = take_digits(text);
    if (thousands.value_or(0) == 0 || size - text.size() > 3 || !(text.starts_with(',') || text.starts_with('.')))
        return false;
    return std::min(text.size(), text.find_first_not_of("0123456789", 1)) == 4;
}

}  // namespace sluice
