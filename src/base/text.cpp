#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include "base/error.hpp"

namespace sluice {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), std::size_t{0});
    for (const char c : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            const std::size_t replaced = diagonal + (c == b[j - 1] ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

// The length of the first character, by RFC 3629; 0 if there is none.
std::size_t first_character_bytes(std::string_view text) {
    const auto lead = static_cast<std::uint8_t>(text.front());
    if (lead < 0x80) return 1;
    const std::size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return 0;
    const int least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    const int most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (std::size_t i = 1; i < size; ++i) {
        const auto byte = static_cast<std::uint8_t>(text[i]);
        if (byte < (i == 1 ? least : 0x80) || byte > (i == 1 ? most : 0xBF)) return 0;
    }
    return size;
}

}  // namespace

std::string lower(std::string_view text) {
    std::string result{text};
    for (char& c : result) c = to_lower(c);
    return result;
}

std::string folded(std::string_view name) {
    std::string result;
    for (const char c : name) {
        if (is_letter(c) || is_digit(c)) result += to_lower(c);
    }
    return result;
}

void split(std::string_view text, std::string_view delimiter, std::vector<std::string_view>& pieces) {
    pieces.clear();
    for (std::size_t at = text.find(delimiter); at != std::string_view::npos; at = text.find(delimiter)) {
        pieces.push_back(text.substr(0, at));
        text.remove_prefix(at + delimiter.size());
    }
    pieces.push_back(text);
}

std::vector<std::string> comma_list(std::string_view text) {
    std::vector<std::string> items;
    while (!text.empty()) {
        const std::string_view item = trim(take_until(text, ','));
        if (!item.empty()) items.emplace_back(item);
    }
    return items;
}

std::string count_of(std::int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::size_t utf8_prefix_bytes(std::string_view text) {
    // Nearly all text is ASCII, which this loop finds with vector instructions.
    std::uint8_t all_bits = 0;
    for (const char c : text) all_bits |= static_cast<std::uint8_t>(c);
    if (all_bits < 0x80) return text.size();
    std::size_t valid = 0;
    while (valid < text.size()) {
        const std::size_t size = first_character_bytes(text.substr(valid));
        if (size == 0) break;
        valid += size;
    }
    return valid;
}

std::string valid_utf8(std::string_view text) {
    std::string result{text.substr(0, utf8_prefix_bytes(text))};
    for (text.remove_prefix(result.size()); !text.empty();) {
        const std::size_t size = first_character_bytes(text);
        if (size == 0) result += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text.front()));
        result.append(text.substr(0, size));
        text.remove_prefix(std::max<std::size_t>(size, 1));
    }
    return result;
}

std::string_view first_characters(std::string_view text, std::size_t most_bytes) {
    if (text.size() <= most_bytes) return text;
    for (std::size_t back = 1; back <= std::min<std::size_t>(3, most_bytes); ++back) {
        if (first_character_bytes(text.substr(most_bytes - back)) > back) return text.substr(0, most_bytes - back);
    }
    return text.substr(0, most_bytes);
}

std::string printable(std::string_view text) {
    if (!is_utf8(text)) return printable(valid_utf8(text));
    std::string result;
    result.reserve(text.size());
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto byte = static_cast<std::uint8_t>(text[i]);
        // U+0080 to U+009F are control characters too.
        const bool c1 = byte == 0xC2 && i + 1 < text.size() && (static_cast<std::uint8_t>(text[i + 1]) & 0xE0) == 0x80;
        if (c1) {
            result += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text[++i]));
        } else if (byte < 0x20 || byte == 0x7F) {
            result += fmt::format("\\x{:02x}", byte);
        } else {
            result += text[i];
        }
    }
    return result;
}

std::string excerpt(std::string_view text) {
    constexpr std::size_t longest = 60;
    return fmt::format("\"{}{}\"", printable(first_characters(text, longest)), text.size() > longest ? "..." : "");
}

std::string suggestion(std::string_view name, const std::vector<std::string>& known) {
    const std::string typed = folded(name.substr(0, 100));
    const std::string* best = nullptr;
    std::size_t best_distance = std::clamp<std::size_t>(typed.size() / 3, 2, 4) + 1;
    for (const std::string& candidate : known) {
        const std::size_t distance = edit_distance(typed, folded(candidate));
        if (distance < best_distance && distance < typed.size()) {
            best = &candidate;
            best_distance = distance;
        }
    }
    return best ? fmt::format("; did you mean {}?", *best) : "";
}

std::string suggestion_or_completion(std::string_view name, const std::vector<std::string>& known) {
    constexpr std::size_t most = 4;
    const std::string typed = folded(name);
    std::vector<std::string> longer;
    for (const std::string& candidate : known) {
        if (typed.size() > 2 && contains(folded(candidate), typed)) longer.push_back(candidate);
    }
    if (longer.empty() || longer.size() > most) return suggestion(name, known);
    return fmt::format("; did you mean {}?", join(longer, " or "));
}

std::size_t choice_among(const std::vector<std::string>& known, std::string_view name, std::string_view place,
                         std::string_view noun) {
    for (std::size_t i = 0; i < known.size(); ++i) {
        if (folded(known[i]) == folded(name)) return i;
    }
    const std::string hint = suggestion_or_completion(name, known);
    fail_usage("{}: there is no {} {}{}", place, noun, excerpt(name),
               hint.empty() ? "; choose from " + join(known, ", ") : hint);
}

}  // namespace sluice
