#include "model/rounding.hpp"

#include <fmt/format.h>

namespace sluice {

double round_tie(double value, double scale) {
    const double scaled = value * scale;
    const double below = std::floor(scaled);
    // The product can be rounded onto a tie that the exact value is not on. fma gives what it lost.
    const double lost = std::fma(value, scale, -scaled);
    return lost > 0 ? below + 1 : lost < 0 ? below : std::rint(scaled);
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
