// Reads time stamps: epoch seconds or milliseconds, or year-month-day with an optional time, fraction and offset.
// Day-first and month-first dates are refused, because they cannot be told apart.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/numbers.hpp"
#include "base/zone.hpp"

namespace sluice {

class TimeReader {
public:
    // `zone` applies to stamps without an offset, and must outlive the reader.
    explicit TimeReader(const Zone& zone) : zone_{zone} {}

    // In the hour that repeats when clocks go back, takes the reading nearer to `near_ms`.
    Maybe milliseconds(std::string_view text, std::int64_t near_ms = 0);

    Maybe seconds(std::string_view text) {
        if (text.size() == 10 && text[4] != '-') {
            if (const Maybe epoch = ten_digits(text.data())) return epoch;
        }
        const Maybe ms = milliseconds(text);
        return ms ? Maybe{*ms / 1000} : std::nullopt;
    }

private:
    struct Day {
        std::int64_t date = 0;  // as 20260310
        std::int64_t wall_s = 0;
        Maybe offset_s;  // unknown on a day when clocks change
    };

    // Epoch times have had ten digits since 2001. The first eight are converted at once.
    static Maybe ten_digits(const char* digits) {
        std::uint64_t word = 0;
        __builtin_memcpy(&word, digits, 8);
        word -= 0x3030303030303030;
        if (((word | (word + 0x7676767676767676)) & 0x8080808080808080) != 0) return std::nullopt;
        if (!is_digit(digits[8]) || !is_digit(digits[9])) return std::nullopt;
        word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
        word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
        word = (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
        return static_cast<std::int64_t>(word) * 100 + std::int64_t{digits[8] - '0'} * 10 + (digits[9] - '0');
    }

    const Day* take_day(std::string_view& text);

    const Zone& zone_;
    std::array<Day, 64> days_{};
};

}  // namespace sluice
