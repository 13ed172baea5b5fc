// Text read eight bytes at a time, for the paths that every record takes. A loop over a number's digits ends where the
// processor cannot foresee, and that costs more than the arithmetic. The caller sees to it that the bytes can be read.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "base/numbers.hpp"

namespace sluice {

static_assert(std::endian::native == std::endian::little);

inline std::uint64_t word_at(const void* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

// The first `bytes` of a word, from 1 to 8.
constexpr std::uint64_t first_bytes_mask(std::size_t bytes) {
    return ~std::uint64_t{0} >> (64 - 8 * bytes);
}

// Turns each digit into its value, and any other byte into one above 9.
constexpr std::uint64_t digit_values(std::uint64_t word) {
    return word ^ 0x3030303030303030;
}

// Of `digit_values`: zero if all are digits. Otherwise its lowest set bit is in the first byte that is not.
constexpr std::uint64_t non_digits(std::uint64_t values) {
    return (values | (values + 0x7676767676767676)) & 0x8080808080808080;
}

// Of eight `digit_values`.
constexpr std::int64_t decimal_of(std::uint64_t values) {
    values = (values * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FF;
    values = (values * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFF;
    return static_cast<std::int64_t>((values * (std::uint64_t{10000} << 32 | 1)) >> 32);
}

// How many bytes of a word stand before the first that is `wanted`; 8 if none is.
constexpr std::size_t bytes_before(std::uint64_t word, char wanted) {
    constexpr std::uint64_t ones = 0x0101010101010101;
    const std::uint64_t others = word ^ (ones * static_cast<std::uint8_t>(wanted));
    return static_cast<std::size_t>(std::countr_zero((others - ones) & ~others & (ones << 7))) / 8;
}

// Whether no byte of `values` is above the same byte of `limits`, which are all below 128.
constexpr bool are_within(std::uint64_t values, std::uint64_t limits) {
    return ((values | (values + (0x7F7F7F7F7F7F7F7F - limits))) & 0x8080808080808080) == 0;
}

// Of "HH:MM:SS", up to 99:59:59.
inline Maybe clock_seconds(const char* text) {
    const std::uint64_t zero = word_at("00:00:00");
    const std::uint64_t values = word_at(text) ^ zero;
    if (!are_within(values, word_at("99:59:59") ^ zero)) return std::nullopt;
    const auto pairs = static_cast<std::int64_t>(values * 10 + (values >> 8));
    return (pairs & 0xFF) * 3600 + (pairs >> 24 & 0xFF) * 60 + (pairs >> 48 & 0xFF);
}

// Of "MM:SS.mmm", up to 99:59.999.
inline Maybe minutes_clock_ms(const char* text) {
    const std::uint64_t zero = word_at("00:00.00");
    const std::uint64_t values = word_at(text) ^ zero;
    if (!are_within(values, word_at("99:59.99") ^ zero) || !is_digit(text[8])) return std::nullopt;
    const auto pairs = static_cast<std::int64_t>(values * 10 + (values >> 8));
    return (pairs & 0xFF) * 60'000 + (pairs >> 24 & 0xFF) * 1000 + (pairs >> 48 & 0xFF) * 10 + (text[8] - '0');
}

// The digits with which some text begins, up to seven.
class DigitRun {
public:
    explicit DigitRun(const char* text)
        : values_{digit_values(word_at(text))},
          length_{static_cast<std::size_t>(__builtin_ctzll(non_digits(values_) | std::uint64_t{1} << 63)) / 8} {}

    std::size_t length() const { return length_; }
    // If there is a digit.
    std::int64_t value() const { return decimal_of(values_ << (64 - 8 * length_)); }

private:
    std::uint64_t values_;
    std::size_t length_;
};

}  // namespace sluice
