#include "accounting/saved_count.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace sluice {
namespace {

constexpr std::int64_t most_before_scaling = 100'000'000'000'000;

// `rest` follows the first one to three digits.
Maybe with_groups(std::int64_t value, std::string_view rest, std::string_view delimiter) {
    constexpr auto separators = std::to_array<std::string_view>({",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"});
    const auto* separator = std::ranges::find_if(separators, [&](auto each) { return rest.starts_with(each); });
    if (separator == separators.end() || value == 0) return std::nullopt;
    const bool may_be_fraction =
        rest.starts_with(',') ? delimiter != "," : rest.starts_with('.') && (delimiter != ";" || rest == ".000");
    if (rest.size() == 4 && may_be_fraction) return std::nullopt;
    while (rest.starts_with(*separator) && rest.size() >= separator->size() + 3 && value < most_before_scaling) {
        const Maybe group = parse_digits(rest.substr(separator->size(), 3));
        if (!group) return std::nullopt;
        value = value * 1000 + *group;
        rest.remove_prefix(separator->size() + 3);
    }
    return rest.empty() ? value : Maybe{};
}

// `rest` follows the digit before the decimal mark.
Maybe with_exponent(std::int64_t value, std::string_view rest) {
    std::string_view decimals = rest.substr(0, rest.find_first_of("Ee"));
    rest.remove_prefix(decimals.size() + 1);
    if (rest.starts_with('+')) rest.remove_prefix(1);
    if (decimals.starts_with('.') || decimals.starts_with(',')) decimals.remove_prefix(1);
    const Maybe power = parse_digits(rest);
    if (!power || *power > 14 || !std::ranges::all_of(decimals, is_digit)) return std::nullopt;
    const auto places = static_cast<std::size_t>(*power);
    // A spreadsheet that rounds shows two decimals or more, except of a number too long for its column.
    if (decimals.size() < places && (decimals.size() >= 2 || places > 4)) return std::nullopt;
    if (decimals.find_first_not_of('0', places) != std::string_view::npos) return std::nullopt;
    for (std::size_t place = 0; place < places; ++place)
        value = value * 10 + (place < decimals.size() ? decimals[place] - '0' : 0);
    return value;
}

}  // namespace

Maybe parse_saved_count(std::string_view text, std::string_view delimiter) {
    std::string_view rest = text;
    const Maybe first = take_digits(rest);
    if (!first || rest.empty() || rest == ".0" || rest == ".00" || rest == ",0" || rest == ",00") return first;
    const std::size_t digits = text.size() - rest.size();
    if (rest.find_first_of("Ee") != std::string_view::npos) return digits == 1 ? with_exponent(*first, rest) : Maybe{};
    return digits <= 3 ? with_groups(*first, rest, delimiter) : Maybe{};
}

}  // namespace sluice
