#include "model/quantities.hpp"

#include <fmt/format.h>
#include "base/grouped_number.hpp"

namespace sluice {
namespace {

// An exbibyte, and 30 million years: a sum of many such values still fits a Wide, and of a few, 64 bits.
constexpr std::int64_t max_quantity = std::int64_t{1} << 60;

std::int64_t unit_of(char suffix) {
    switch (to_lower(suffix)) {
        case 'k': return std::int64_t{1} << 10;
        case 'm': return mebibyte;
        case 'g': return gibibyte;
        case 't': return std::int64_t{1} << 40;
        case 'p': return std::int64_t{1} << 50;
        default: return 0;
    }
}

}  // namespace

Maybe parse_size_bytes(std::string_view text, std::int64_t bare_unit) {
    const std::int64_t unit = text.empty() ? 0 : unit_of(text.back());
    if (unit != 0) text.remove_suffix(1);
    if (unit == 0 && may_be_grouped(text)) return std::nullopt;
    const Maybe bytes = take_scaled(text, unit != 0 ? unit : bare_unit);
    return text.empty() && bytes <= max_quantity ? bytes : std::nullopt;
}

Maybe parse_duration_ms(std::string_view text) {
    Maybe days;
    Maybe part = take_digits(text);
    if (part && text.starts_with('-')) {
        text.remove_prefix(1);
        days = part;
        part = take_digits(text);
    }
    if (!part || *part > 1'000'000'000 || days > 1'000'000'000) return std::nullopt;

    std::int64_t seconds = *part;
    int parts = 1;
    for (; parts < 3 && text.starts_with(':'); ++parts) {
        text.remove_prefix(1);
        part = take_digits(text);
        if (!part || *part > 59) return std::nullopt;
        seconds = seconds * 60 + *part;
    }
    // Without a fraction, "05:24" may as well be hours and minutes that lost their seconds in a spreadsheet.
    if (parts < 3 && (parts < 2 || days || text.empty())) return std::nullopt;
    const std::int64_t ms = (days.value_or(0) * 86400 + seconds) * 1000 + take_fraction(text, 1000);
    return text.empty() ? Maybe{ms} : std::nullopt;
}

Maybe parse_joules(std::string_view text) {
    // A thousand nodes at 10 kW for a year.
    constexpr std::int64_t most = 315'360'000'000'000;
    constexpr std::int64_t unset = 0xFFFFFFFE;
    std::int64_t unit = 1;
    if (const std::size_t power =
            text.empty() ? std::string_view::npos : std::string_view{"kmgt"}.find(to_lower(text.back()));
        power != std::string_view::npos) {
        for (std::size_t i = 0; i <= power; ++i) unit *= 1000;
        text.remove_suffix(1);
    }
    const Maybe joules = take_scaled(text, unit);
    return text.empty() && joules <= most && joules != unset ? joules : Maybe{};
}

std::string duration_text(std::int64_t seconds) {
    if (seconds < 120) return fmt::format("{}s", seconds);
    if (seconds < 3570) return fmt::format("{}m", (seconds + 30) / 60);
    return fmt::format("{:.1f}h", static_cast<double>(seconds) / 3600);
}

std::string bytes_text(std::int64_t bytes) {
    if (bytes < mebibyte) return fmt::format("{}K", (bytes + 512) / 1024);
    if (bytes < 1000 * mebibyte) return fmt::format("{}M", (bytes + mebibyte / 2) / mebibyte);
    return fmt::format("{:.1f}G", static_cast<double>(bytes) / gibibyte);
}

}  // namespace sluice
