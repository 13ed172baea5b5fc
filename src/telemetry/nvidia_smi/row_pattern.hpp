// The quick way through a CSV log. A GPU's rows differ only in their numbers, so a row that the general reader took
// becomes a pattern for the next. What does not match, byte for byte between the numbers, goes to that reader again.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "base/swar.hpp"
#include "base/time_reader.hpp"

namespace sluice {

class RowPattern {
public:
    using Figures = std::array<std::int64_t, 4>;  // each in the unit that its cell was given

    // A pattern is made by giving it a row's parts in turn, its line end included.
    void clear();
    void add_text(std::string_view text);
    // No number that varies may stand before it.
    void add_stamp(std::string_view stamp);
    // Each takes a cell that begins with a digit. The first is for one whose value does not matter.
    void add_any_number(std::string_view cell) { add_number(cell, 0, 0); }
    void add_number(std::string_view cell, std::size_t figure, std::int64_t unit);

    bool is_usable() const { return is_usable_; }

    // Gives the start of the next row, or null. It may read 32 bytes past a line's end. `figures` must be zero.
    [[gnu::always_inline]] const char* match(const char* at, const TimeReader& times, std::int64_t& time_ms,
                                             Figures& figures) {
        for (const Text& text : before_stamp_) {
            if (!text.take(at)) return nullptr;
        }
        const Maybe in_hour_ms = hour_ms_ && hour_.is_at(at) ? minutes_clock_ms(at + hour_bytes) : Maybe{};
        const Maybe time = in_hour_ms && *in_hour_ms < hour_s * 1000 ? *hour_ms_ + *in_hour_ms : read_stamp(at, times);
        if (!time) return nullptr;
        time_ms = *time;
        at += stamp_bytes_;
        for (const Step& step : steps_) {
            if (!step.text.take(at)) return nullptr;
            if (step.least_digits == 0) continue;
            // A GPU's numbers keep their lengths, so the processor foresees this loop's end and runs ahead.
            const char* const first = at;
            std::uint64_t value = 0;
            for (; is_digit(*at); ++at) value = value * 10 + static_cast<std::uint64_t>(*at - '0');
            if (static_cast<std::size_t>(at - first) - step.least_digits > step.more_digits) return nullptr;
            figures[step.figure] += static_cast<std::int64_t>(value) * step.unit;
        }
        return at;
    }

private:
    static constexpr std::size_t hour_bytes = 14;  // of "2026/03/10 12:"

    struct Text {
        std::array<std::uint64_t, 3> words{}, masks{};
        std::size_t length = 0;

        bool is_full() const { return length == sizeof words; }
        void append(char byte);
        bool is_at(const char* at) const {
            return (((word_at(at) ^ words[0]) & masks[0]) | ((word_at(at + 8) ^ words[1]) & masks[1]) |
                    ((word_at(at + 16) ^ words[2]) & masks[2])) == 0;
        }
        bool take(const char*& at) const { return is_at(std::exchange(at, at + length)); }
    };

    // Fixed text, and perhaps digits after it.
    struct Step {
        Text text;
        std::int64_t unit = 0;
        std::uint32_t least_digits = 0;
        std::uint32_t more_digits = 0;
        std::uint32_t figure = 0;
    };

    Maybe read_stamp(const char* at, const TimeReader& times);
    Step& add_digits(std::size_t figure, std::int64_t unit);

    std::vector<Text> before_stamp_;
    std::size_t stamp_bytes_ = 0;
    Text hour_;  // how the last of nvidia-smi's own stamps began
    Maybe hour_ms_;
    std::vector<Step> steps_;
    bool is_usable_ = false;
};

}  // namespace sluice
