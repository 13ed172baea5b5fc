#include "model/rounding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sluice {

double ratio(Wide dividend, Wide divisor) {
    return divisor == 0 ? 0 : static_cast<double>(dividend) / static_cast<double>(divisor);
}

std::int64_t round_even(double value) {
    // Processors differ in what they make of a value out of range.
    return static_cast<std::int64_t>(std::rint(std::clamp(value, -9e18, 9e18)));
}

double round_to(double value, int decimals) {
    double scale = 1;
    for (int i = 0; i < decimals; ++i) scale *= 10;
    const double scaled = value * scale;
    const double below = std::floor(scaled);
    // The product can be rounded onto a tie that the exact value is not on. fma gives what it lost.
    const double lost = scaled - below == 0.5 ? std::fma(value, scale, -scaled) : 0;
    return (lost > 0 ? below + 1 : lost < 0 ? below : std::rint(scaled)) / scale;
}

double round_hundredths(double value) {
    return std::rint(value * 100) / 100;
}

std::string brief_decimal(double value, double limit) {
    return value < limit ? fmt::format("{:.1f}", value) : fmt::to_string(round_even(value));
}

std::string short_decimal(double value) {
    std::string text = fmt::format("{:.1f}", value);
    if (text.ends_with(".0")) text.resize(text.size() - 2);
    return text;
}

}  // namespace sluice
