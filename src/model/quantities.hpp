// Slurm's spellings of counts, sizes and durations. Each parser gives nothing for text that is not one.
#pragma once

#include <cstdint>
#include <string_view>

#include <string>
#include "base/numbers.hpp"

namespace sluice {

constexpr std::int64_t mebibyte = std::int64_t{1} << 20;
constexpr std::int64_t gibibyte = std::int64_t{1} << 30;

// "10.50M", in powers of 1024. A bare number counts in `bare_unit`.
Maybe parse_size_bytes(std::string_view text, std::int64_t bare_unit);

// "16"; also "2K", sacct's way with 2048, and "16.0", a spreadsheet's.
inline Maybe parse_count(std::string_view text) {
    std::string_view rest = text;
    const Maybe whole = take_digits(rest);
    if (!whole || rest.empty() || rest == ".0" || rest == ".00") return whole;
    return is_letter(text.back()) ? parse_size_bytes(text, 1) : std::nullopt;
}

// "[D-]HH:MM:SS" or "MM:SS.mmm".
Maybe parse_duration_ms(std::string_view text);

// "1500" or "1.50K": unlike sizes, energy goes by powers of 1000. Unknown for Slurm's marks of a failed reading.
Maybe parse_joules(std::string_view text);

// For people, each as one word: "45s", "12m", "3.5h"; and "350M", "12.5G", in powers of 1024.
std::string duration_text(std::int64_t seconds);
std::string bytes_text(std::int64_t bytes);

}  // namespace sluice
