// Decimal numbers read as integers and fixed point, so that every machine gets the same bits.
#pragma once

#include <charconv>
#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace sluice {

// For sums and products of figures that each fit 64 bits.
__extension__ using Wide = __int128;

// A quantity that the input may not hold. Unknown is never zero; like an empty std::optional, it is less than any
// number. Unlike one it is a single word, which stays in a register where g++ would send the other through memory.
class Maybe {
public:
    constexpr Maybe() = default;
    constexpr Maybe(std::nullopt_t /*unknown*/) {}
    constexpr Maybe(std::int64_t value) : value_{value} {}

    constexpr bool has_value() const { return value_ != unknown; }
    constexpr explicit operator bool() const { return has_value(); }
    constexpr std::int64_t operator*() const { return value_; }
    constexpr std::int64_t value_or(std::int64_t fallback) const { return has_value() ? value_ : fallback; }
    constexpr void reset() { value_ = unknown; }

    friend constexpr auto operator<=>(Maybe, Maybe) = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(value_);
    }

private:
    static constexpr std::int64_t unknown = std::numeric_limits<std::int64_t>::min();
    std::int64_t value_ = unknown;
};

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

// For what `parse_digits` does not take: a sign, all 64 bits, or a real number. False unless it is all of `text`.
template <class Number>
bool read_whole_text(std::string_view text, Number& value) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc{} && end == text.data() + text.size();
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

// For a value from 0 to 2^62, without a call to the C library.
constexpr std::int64_t nearest(double value) {
    return (static_cast<std::int64_t>(2 * value) + 1) / 2;
}

// For a value that is not negative.
constexpr std::int64_t saturated(Wide value) {
    constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
    return value < most ? static_cast<std::int64_t>(value) : most;
}

// Keeps the larger of the known values.
inline void keep_max(Maybe& peak, Maybe value) {
    if (value > peak) peak = value;
}

// Keeps the smaller of the known values.
inline void keep_min(Maybe& least, Maybe value) {
    if (value && (!least || *value < *least)) least = value;
}

}  // namespace sluice
