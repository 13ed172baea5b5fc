// Reads time stamps: epoch seconds or milliseconds, or year-month-day with an optional time, fraction and offset.
// Day-first and month-first dates are refused, because they cannot be told apart.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/numbers.hpp"
#include "base/swar.hpp"
#include "base/zone.hpp"

namespace sluice {

class TimeReader {
public:
    // `zone` applies to stamps without an offset, and must outlive the reader.
    explicit TimeReader(const Zone& zone) : zone_{zone} {}

    // In the hour that repeats when clocks go back, takes the first reading that is not before `last_ms`.
    Maybe milliseconds(std::string_view text, std::int64_t last_ms = 0);

    static Maybe epoch_seconds(std::string_view text) { return text.size() == 10 ? ten_digits(text.data()) : Maybe{}; }

    Maybe seconds(std::string_view text) {
        if (const Maybe epoch = epoch_seconds(text)) return epoch;
        const Maybe ms = milliseconds(text);
        return ms ? Maybe{*ms / 1000} : std::nullopt;
    }

    // The quick way to what `milliseconds` would give: for epoch times, and for a time of day on the date that it read
    // last. Unknown for any other stamp.
    Maybe usual_milliseconds(std::string_view text) const {
        const char* const at = text.data();
        if (text.size() == 10 || text.size() == 13) {
            const Maybe whole_s = at[0] == '0' ? std::nullopt : ten_digits(at);
            const Maybe ms = text.size() == 10 ? 0 : three_digits(at + 10);
            return whole_s && ms ? Maybe{*whole_s * 1000 + *ms} : std::nullopt;
        }
        const Maybe ms = text.size() == 19 ? 0 : text.size() == 23 && at[19] == '.' ? three_digits(at + 20) : Maybe{};
        if (!ms || word_at(at) != last_date_[0] || word_at(at + 3) != last_date_[1]) return std::nullopt;
        const Maybe since_midnight_s = clock_s(at + 11);
        return since_midnight_s && last_midnight_s_ ? Maybe{(*last_midnight_s_ + *since_midnight_s) * 1000 + *ms}
                                                    : Maybe{};
    }

private:
    struct Day {
        std::int64_t date = 0;  // as 20260310
        std::int64_t wall_s = 0;
        Maybe offset_s;  // unknown on a day when clocks change
    };

    // Epoch times have had ten digits since 2001.
    static Maybe ten_digits(const char* digits) {
        const std::uint64_t first = digit_values(word_at(digits));
        if (non_digits(first) != 0 || !is_digit(digits[8]) || !is_digit(digits[9])) return std::nullopt;
        return decimal_of(first) * 100 + std::int64_t{digits[8] - '0'} * 10 + (digits[9] - '0');
    }

    // Five more bytes of the stamp stand before them.
    static Maybe three_digits(const char* digits) {
        const std::uint64_t values = digit_values(word_at(digits - 5)) & ~first_bytes_mask(5);
        return non_digits(values) == 0 ? Maybe{decimal_of(values)} : std::nullopt;
    }

    // Of HH:MM:SS.
    static Maybe clock_s(const char* clock) {
        const std::uint64_t values = word_at(clock) ^ word_at("00:00:00");
        // What is added takes each byte past 127 if it is above that of 29:59:59.
        if (((values | (values + 0x767A7F767A7F767D)) & 0x8080808080808080) != 0) return std::nullopt;
        const auto pairs = static_cast<std::int64_t>(values * 10 + (values >> 8));
        if ((pairs & 0xFF) > 23) return std::nullopt;
        return (pairs & 0xFF) * hour_s + (pairs >> 24 & 0xFF) * 60 + (pairs >> 48 & 0xFF);
    }

    const Day* take_day(std::string_view& text);

    const Zone& zone_;
    std::array<Day, 64> days_{};
    std::array<std::uint64_t, 2> last_date_{};  // its eleven bytes, up to the time of day
    Maybe last_midnight_s_;
};

}  // namespace sluice
