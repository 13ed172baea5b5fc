// Comparing, cutting and showing text. Letter case is ASCII's, whatever the locale.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

constexpr bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

constexpr bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

constexpr char to_lower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

constexpr std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

// Without the blanks and double quotes that an editor or a spreadsheet puts around a cell.
constexpr std::string_view bare(std::string_view cell) {
    cell = trim(cell);
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') return trim(cell.substr(1, cell.size() - 2));
    return cell;
}

constexpr std::string_view without_bom(std::string_view text) {
    return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

// Removes and returns what stands before the first `separator`, or everything if there is none.
constexpr std::string_view take_until(std::string_view& text, char separator) {
    const std::size_t at = text.find(separator);
    const std::string_view head = text.substr(0, at);
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + 1);
    return head;
}

// Removes the first line and returns it without its LF or CRLF.
constexpr std::string_view take_line(std::string_view& text) {
    std::string_view line = take_until(text, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    return line;
}

constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
    if (a.size() != b.size()) return false;
    for (std::size_t i = 0; i < a.size(); ++i) {
        if (to_lower(a[i]) != to_lower(b[i])) return false;
    }
    return true;
}

inline bool is_listed(const std::vector<std::string>& names, std::string_view name) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

std::string lower(std::string_view text);

// Only the letters and digits, in lower case: "Job ID" and "job_id" are the same column.
std::string folded(std::string_view name);

void split(std::string_view text, std::string_view delimiter, std::vector<std::string_view>& pieces);

// The non-empty items of "a, b,c".
std::vector<std::string> comma_list(std::string_view text);

template <class Texts>
std::string join(const Texts& items, std::string_view separator) {
    std::string result;
    std::string_view before;
    for (const auto& item : items) {
        result.append(before).append(item);
        before = separator;
    }
    return result;
}

// "1 job", "2 jobs".
std::string count_of(std::int64_t count, std::string_view noun);

// How many bytes at the start are valid UTF-8.
std::size_t utf8_prefix_bytes(std::string_view text);

inline bool is_utf8(std::string_view text) {
    return utf8_prefix_bytes(text) == text.size();
}

// Each byte that is not part of a UTF-8 character written as \xNN, so that names which differ in one stay apart.
std::string valid_utf8(std::string_view text);

// The start of a text, cut between two characters.
std::string_view first_characters(std::string_view text, std::size_t most_bytes);

// Valid UTF-8 with the control characters written as \xNN too, so that a user's text cannot move a terminal's cursor.
std::string printable(std::string_view text);

// The start of a value, printable and in quotes, for a message.
std::string excerpt(std::string_view text);

// "; did you mean X?" if one of `known` is a plausible slip away from `name`, else empty.
std::string suggestion(std::string_view name, const std::vector<std::string>& known);

// The same, but a few names that have `name` in them come first.
std::string suggestion_or_completion(std::string_view name, const std::vector<std::string>& known);

// The place of `name` in `known`, whatever its case, dashes and underscores. Otherwise an Error of usage that opens
// with `place`, and says which `noun` may have been meant or else lists them.
std::size_t choice_among(const std::vector<std::string>& known, std::string_view name, std::string_view place,
                         std::string_view noun);

}  // namespace sluice
