// Decimal numbers read as integers and fixed point, so that every machine gets the same bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace sluice {

// For sums and products of figures that each fit 64 bits.
__extension__ using Wide = __int128;

// A quantity that the input may not hold. Unknown is never zero.
using Maybe = std::optional<std::int64_t>;

// Removes the leading digits from `text` and returns their value; unknown if there are none or over 18.
inline Maybe take_digits(std::string_view& text) {
    std::uint64_t value = 0;
    std::size_t length = 0;
    for (; length < text.size() && is_digit(text[length]); ++length) {
        value = value * 10 + static_cast<std::uint64_t>(text[length] - '0');
    }
    if (length == 0 || length > 18) return std::nullopt;
    text.remove_prefix(length);
    return static_cast<std::int64_t>(value);
}

inline Maybe parse_digits(std::string_view text) {
    const Maybe value = take_digits(text);
    return text.empty() ? value : std::nullopt;
}

// Removes a leading ".25" or ",25" and returns that share of `unit`, rounded down; 0 if there is none.
inline std::int64_t take_fraction(std::string_view& text, std::int64_t unit) {
    if (text.size() < 2 || (text[0] != '.' && text[0] != ',') || !is_digit(text[1])) return 0;
    std::int64_t numerator = 0;
    std::int64_t denominator = 1;
    for (text.remove_prefix(1); !text.empty() && is_digit(text[0]); text.remove_prefix(1)) {
        if (denominator == 1'000'000'000) continue;
        numerator = numerator * 10 + (text[0] - '0');
        denominator *= 10;
    }
    return unit / denominator * numerator + unit % denominator * numerator / denominator;
}

// Removes a leading "12" or "12.5" and returns it times `unit`; unknown if that does not fit.
inline Maybe take_scaled(std::string_view& text, std::int64_t unit) {
    const Maybe whole = take_digits(text);
    std::int64_t value = 0;
    if (!whole || __builtin_mul_overflow(*whole, unit, &value) ||
        __builtin_add_overflow(value, take_fraction(text, unit), &value)) {
        return std::nullopt;
    }
    return value;
}

// Keeps the larger of the known values.
inline void raise(Maybe& peak, Maybe value) {
    if (value && (!peak || *value > *peak)) peak = value;
}

// Keeps the smaller of the known values.
inline void reduce(Maybe& least, Maybe value) {
    if (value && (!least || *value < *least)) least = value;
}

}  // namespace sluice
