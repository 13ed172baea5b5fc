#include "telemetry/nvidia_smi/row_pattern.hpp"

#include <algorithm>

namespace sluice {
namespace {

constexpr std::size_t most_stamp_bytes = 23;
constexpr std::size_t most_digits = 7;

std::size_t skip_digits(std::string_view& text) {
    const std::size_t count = std::min(text.size(), text.find_first_not_of("0123456789"));
    text.remove_prefix(count);
    return count;
}

}  // namespace

void RowPattern::Text::append(char byte) {
    words[length / 8] |= std::uint64_t{static_cast<std::uint8_t>(byte)} << length % 8 * 8;
    masks[length / 8] = first_bytes_mask(length % 8 + 1);
    ++length;
}

void RowPattern::clear() {
    before_stamp_.clear();
    stamp_bytes_ = 0;
    hour_ms_.reset();
    steps_.clear();
    is_usable_ = false;
}

void RowPattern::add_text(std::string_view text) {
    for (const char byte : text) {
        if (steps_.empty() || steps_.back().least_digits > 0 || steps_.back().text.is_full()) steps_.emplace_back();
        steps_.back().text.append(byte);
    }
}

void RowPattern::add_stamp(std::string_view stamp) {
    stamp_bytes_ = stamp.size();
    is_usable_ = stamp_bytes_ <= most_stamp_bytes;
    for (const Step& step : steps_) {
        before_stamp_.push_back(step.text);
        is_usable_ &= step.least_digits == 0;
    }
    steps_.clear();
}

Maybe RowPattern::read_stamp(const char* at, const TimeReader& times) {
    const Maybe time_ms = times.usual_milliseconds({at, stamp_bytes_});
    const Maybe in_hour_ms = time_ms && stamp_bytes_ == most_stamp_bytes ? minutes_clock_ms(at + hour_bytes) : Maybe{};
    if (!in_hour_ms) return time_ms;
    hour_ = {};
    for (const char byte : std::string_view{at, hour_bytes}) hour_.append(byte);
    hour_ms_ = *time_ms - *in_hour_ms;
    return time_ms;
}

RowPattern::Step& RowPattern::add_digits(std::size_t figure, std::int64_t unit) {
    Step& step = steps_.empty() || steps_.back().least_digits > 0 ? steps_.emplace_back() : steps_.back();
    return step = {step.text, unit, 1, most_digits - 1, static_cast<std::uint32_t>(figure)};
}

void RowPattern::add_number(std::string_view cell, std::size_t figure, std::int64_t unit) {
    is_usable_ &= skip_digits(cell) <= most_digits;
    add_digits(figure, unit);
    if (cell.size() > 1 && (cell[0] == '.' || cell[0] == ',') && is_digit(cell[1])) {
        add_text(cell.substr(0, 1));
        cell.remove_prefix(1);
        // A fraction's digits have a unit only if their number is fixed, and then it must be a whole one.
        const std::size_t digits = skip_digits(cell);
        is_usable_ &= digits <= most_digits;
        for (std::size_t place = 0; place < digits; ++place, unit /= 10) is_usable_ &= unit % 10 == 0;
        Step& fraction = add_digits(figure, unit);
        if (unit != 0) {
            fraction.least_digits = static_cast<std::uint32_t>(digits);
            fraction.more_digits = 0;
        }
    }
    add_text(cell);
}

}  // namespace sluice
