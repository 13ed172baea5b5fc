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

std::string printable(std::string_view text) {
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
    return fmt::format("\"{}{}\"", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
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
