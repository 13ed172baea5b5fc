// Reads time stamps: epoch seconds or milliseconds, or a date with an optional time, fraction and offset.
// A date such as 03/04/2026 is refused unless the reader was told its order, or is gathering evidence of it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/date_order.hpp"
#include "base/numbers.hpp"
#include "base/swar.hpp"
#include "base/zone.hpp"

namespace sluice {

class TimeReader {
public:
    // `zone` applies to stamps without an offset, and must outlive the reader.
    explicit TimeReader(const Zone& zone) : zone_{zone} {}
    // Each date that needs an order is added to `evidence`. While the order is unknown, the reading of such a date is
    // only provisional: the caller must settle the order, and read the file again.
    TimeReader(const Zone& zone, DateOrder order, DateEvidence* evidence)
        : zone_{zone}, order_{order}, evidence_{evidence} {}

    // In the hour that repeats when clocks go back, takes the first reading that is not before `last_ms`.
    Maybe milliseconds(std::string_view text, std::int64_t last_ms = 0);

    // The quick way to what `seconds` would give: for epoch times, and for a time of day on a date that it read lately.
    [[gnu::always_inline]] Maybe usual_seconds(std::string_view text) const {
        return text.size() == 10 ? ten_digits(text.data()) : text.size() == 19 ? on_known_date(text.data()) : Maybe{};
    }

    Maybe seconds(std::string_view text) {
        if (const Maybe epoch = text.size() == 10 ? ten_digits(text.data()) : Maybe{}) return epoch;
        const Maybe ms = milliseconds(text);
        return ms ? Maybe{*ms / 1000} : std::nullopt;
    }

    // The quick way to what `milliseconds` would give: for epoch times, and for a time of day on a date that it read
    // lately. Unknown for any other stamp.
    Maybe usual_milliseconds(std::string_view text) const {
        const char* const at = text.data();
        if (text.size() == 10 || text.size() == 13) {
            const Maybe whole_s = at[0] == '0' ? std::nullopt : ten_digits(at);
            const Maybe ms = text.size() == 10 ? 0 : three_digits(at + 10);
            return whole_s && ms ? Maybe{*whole_s * 1000 + *ms} : std::nullopt;
        }
        const Maybe ms = text.size() == 19 ? 0 : text.size() == 23 && at[19] == '.' ? three_digits(at + 20) : Maybe{};
        const Maybe whole_s = ms ? on_known_date(at) : Maybe{};
        return whole_s ? Maybe{*whole_s * 1000 + *ms} : Maybe{};
    }

private:
    struct Day {
        std::int64_t date = 0;  // as 20260310
        std::int64_t wall_s = 0;
        Maybe offset_s;  // unknown on a day when clocks change
    };

    // One on which the clocks do not change.
    struct KnownDate {
        std::array<std::uint64_t, 2> text{};  // its eleven bytes, up to the time of day
        Maybe midnight_s;
    };

    static constexpr std::size_t slots = 64;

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

    // Two months of dates have a slot each, since a job's times lie days apart.
    static std::size_t slot_of(const char* date) {
        return static_cast<std::size_t>(date[6] * 32 + date[8] * 10 + date[9]) % slots;
    }

    // Of "YYYY-MM-DD HH:MM:SS".
    [[gnu::always_inline]] Maybe on_known_date(const char* stamp) const {
        const KnownDate& date = known_dates_[slot_of(stamp)];
        if (word_at(stamp) != date.text[0] || word_at(stamp + 3) != date.text[1] || !date.midnight_s)
            return std::nullopt;
        const Maybe since_midnight_s = clock_seconds(stamp + 11);
        return since_midnight_s && since_midnight_s < day_s ? Maybe{*date.midnight_s + *since_midnight_s} : Maybe{};
    }

    const Day* find_day(std::int64_t year, int month, int day_of_month);
    const Day* take_year_first_day(std::string_view& text);
    const Day* take_year_last_day(std::string_view& text);

    const Zone& zone_;
    DateOrder order_ = DateOrder::unknown;
    DateEvidence* evidence_ = nullptr;
    std::array<Day, slots> days_{};
    std::array<KnownDate, slots> known_dates_{};
};

}  // namespace sluice
