#include "model/impact/student.hpp"

#include <cmath>
#include <numbers>

namespace sluice {

// The finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4.
double student_tails(double t, std::size_t freedom) {
    const double angle = std::atan(std::abs(t) / std::sqrt(static_cast<double>(freedom)));
    const double cosine = std::cos(angle);
    const bool is_odd = freedom % 2 == 1;
    double term = is_odd ? cosine : 1;
    double series = 0;
    for (std::size_t power = freedom % 2; power + 2 <= freedom; power += 2) {
        series += term;
        term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
    }
    series *= std::sin(angle);
    return 1 - (is_odd ? 2 * (angle + series) / std::numbers::pi : series);
}

double student_bound(double tails, std::size_t freedom) {
    double low = 0;
    double high = 1e6;
    for (int step = 0; step < 60; ++step) {
        const double middle = (low + high) / 2;
        (student_tails(middle, freedom) > tails ? low : high) = middle;
    }
    return high;
}

}  // namespace sluice
