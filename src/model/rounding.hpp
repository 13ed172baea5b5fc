// Job Defense Shield's roundings. Its thresholds see the rounded figures, so they decide who is flagged.
#pragma once

#include <cstdint>
#include <string>

#include "base/numbers.hpp"

namespace sluice {

// 0 if the divisor is.
double ratio(Wide dividend, Wide divisor);

// To the nearest integer, with ties to the even one.
std::int64_t round_even(double value);

// The exact binary value to `decimals` places, as printf rounds it.
double round_to(double value, int decimals);

// Hundredths as pandas rounds them, which differs from `round_to` near a tie.
double round_hundredths(double value);

// One decimal below `limit`, and none from there on: "3.0", "60".
std::string brief_decimal(double value, double limit = 5);

// One decimal, left out if it is 0: "20", "6.5".
std::string short_decimal(double value);

}  // namespace sluice
