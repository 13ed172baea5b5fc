// Job Defense Shield's roundings. Its thresholds see the rounded figures, so they decide who is flagged.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "base/numbers.hpp"

namespace sluice {

// The processor converts 64 bits by itself, and 128 only through a library.
inline double to_real(Wide value) {
    const auto narrow = static_cast<std::int64_t>(value);
    return narrow == value ? static_cast<double>(narrow) : static_cast<double>(value);
}

// 0 if the divisor is.
inline double ratio(Wide dividend, Wide divisor) {
    return divisor == 0 ? 0 : to_real(dividend) / to_real(divisor);
}

// To the nearest integer, with ties to the even one.
inline std::int64_t round_even(double value) {
    // Processors differ in what they make of a value out of range.
    return static_cast<std::int64_t>(std::rint(std::clamp(value, -9e18, 9e18)));
}

// The integer for a `value` x `scale` that comes out half way between two.
double round_tie(double value, double scale);

// The exact binary value to `decimals` places, as printf rounds it.
inline double round_to(double value, int decimals) {
    double scale = 1;
    for (int i = 0; i < decimals; ++i) scale *= 10;
    const double whole = std::rint(value * scale);
    return (std::abs(whole - value * scale) == 0.5 ? round_tie(value, scale) : whole) / scale;
}

// Hundredths as pandas rounds them, which differs from `round_to` near a tie.
double round_hundredths(double value);

// One decimal below `limit`, and none from there on: "3.0", "60".
std::string brief_decimal(double value, double limit = 5);

// One decimal, left out if it is 0: "20", "6.5".
std::string short_decimal(double value);

}  // namespace sluice
