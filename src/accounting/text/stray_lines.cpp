#include "accounting/text/stray_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/byte_stream.hpp"
#include "base/text.hpp"
#include "model/job.hpp"

namespace sluice {
namespace {

constexpr std::size_t longest_header_bytes = 8192;

enum class Likeness { none, slight, fair, strong };

// The manual's delimiter runs up to the next value, or to its own repetition.
std::string_view secret_delimiter_in(std::string_view line) {
    line.remove_prefix(std::min(line.find('\x1f'), line.size()));
    return line.substr(0, line.find_first_not_of("#&*+=@^~", 1));
}

// `parse_state` takes any word in capitals, which a title may have too.
bool is_usual_state(std::string_view cell) {
    return cell == "COMPLETED" || cell == "FAILED" || cell == "TIMEOUT" || cell == "RUNNING" || cell == "PENDING" ||
           cell.starts_with("CANCELLED");
}

Likeness likeness_under(std::string_view line, std::string_view delimiter) {
    if (delimiter.empty() || !contains(line, delimiter)) return Likeness::none;
    std::vector<std::string_view> cells;
    split(line, delimiter, cells);
    for (std::string_view& cell : cells) cell = bare(cell);
    std::erase(cells, "");
    const auto is_id = [](std::string_view cell) { return parse_job_id(cell).has_value(); };
    if (cells.size() < 2 || std::ranges::none_of(cells, is_id)) return Likeness::none;
    // Sentences have blanks and commas too.
    const bool is_prose = delimiter == " " || (delimiter == "," && contains(line, ", "));
    if (delimiter == " " && !(contains(trim(line), "  ") && is_id(cells[0]))) return Likeness::none;
    if (std::ranges::any_of(cells, is_usual_state)) return Likeness::strong;
    if (!is_prose && is_id(cells[0]) && (cells.size() > 2 || delimiter == "|")) return Likeness::strong;
    return cells.size() > 2 || is_id(cells[0]) ? Likeness::fair : Likeness::slight;
}

Likeness likeness_to_record(std::string_view line) {
    Likeness most = Likeness::none;
    // The command often stands above its output.
    if (contains(line, "sacct ") || line.starts_with("sacct:")) return most;
    for (const std::string_view delimiter : {secret_delimiter_in(line), {"|"}, {";"}, {"\t"}, {","}, {" "}})
        most = std::max(most, likeness_under(line, delimiter));
    return most;
}

bool begins_with_field(std::string_view text) {
    constexpr std::size_t longest_name = 24;
    text = text.substr(0, longest_name);
    const auto in_name = [](char c) { return is_letter(c) || c == '_'; };
    return is_letter(text[0]) && find_field({text.begin(), std::ranges::find_if_not(text, in_name)}) != nullptr;
}

bool is_whole_header(std::string_view text) {
    const std::optional<Layout> header = parse_header(text, "");
    if (!header) return header_kind(text, {}) == HeaderKind::other;
    const auto is_value = [](const std::string& name) { return !name.empty() && is_digit(name[0]); };
    return find_field(header->columns[0]) && std::ranges::none_of(header->columns, is_value);
}

}  // namespace

bool looks_like_any_record(std::string_view line) {
    return likeness_to_record(line) == Likeness::strong;
}

std::optional<std::string_view> find_any_record(std::string_view text) {
    // A title may have a line or two with a number among its cells.
    constexpr int most_in_title = 2;
    std::optional<std::string_view> first;
    for (int count = 0; !text.empty();) {
        const std::string_view line = take_line(text);
        const Likeness likeness = likeness_to_record(line);
        if (likeness < Likeness::fair) continue;
        if (!first) first = line;
        if (likeness == Likeness::strong || ++count > most_in_title) return first;
    }
    return std::nullopt;
}

bool is_only_messages(std::string_view text) {
    bool has_message = false;
    while (!text.empty()) {
        const std::string_view line = trim(take_line(text));
        const bool is_message = contains(line, ": ");
        if (is_message ? looks_like_any_record(line)
                       : likeness_to_record(line) != Likeness::none ||
                             (!contains(line, " ") && std::ranges::any_of(line, is_digit)))
            return false;
        has_message |= is_message;
    }
    return has_message;
}

std::string_view find_sacct_error(std::string_view text) {
    while (!text.empty()) {
        const std::string_view line = without_bom(take_line(text));
        if (line.starts_with("sacct: error") || line.starts_with("sacct: fatal")) return line;
    }
    return {};
}

bool mentions_job_id(std::string_view text) {
    for (const char initial : {'J', 'j'}) {
        for (auto at = text.find(initial); at != std::string_view::npos; at = text.find(initial, at + 1)) {
            for (const std::string_view name : {"jobid", "job_id", "job id"}) {
                if (equal_ignoring_case(text.substr(at, name.size()), name)) return true;
            }
        }
    }
    return false;
}

std::string_view trailing_header(std::string_view line) {
    if (!mentions_job_id(line)) return {};
    for (line.remove_prefix(line.size() - std::min(line.size(), longest_header_bytes)); !line.empty();
         line.remove_prefix(1)) {
        if (begins_with_field(line) && is_whole_header(line)) return line;
    }
    return {};
}

bool ends_in_other_header(std::string_view line, const Layout& layout) {
    const std::string_view header = trailing_header(line);
    return !header.empty() && header_kind(header, layout) == HeaderKind::other;
}

std::string warning_of_failed_dump(const File& file, const Layout& layout) {
    // Most files are spared a second look: they have records, and no more than a byte-order mark above the header.
    constexpr std::size_t mark_and_line_end_bytes = 5;
    if (layout.data_offset == 0 || layout.form == "slurmdbd" ||
        (file.size() > longest_header_bytes && layout.data_offset <= layout.header.size() + mark_and_line_end_bytes))
        return "";
    const std::string start = read_start(file, head_bytes);
    const std::string_view error = find_sacct_error(std::string_view{start}.substr(0, layout.data_offset));
    if (!error.empty()) {
        return fmt::format("{} may lack jobs, since it begins with {}; save it again, or delete that line", file.name(),
                           excerpt(error));
    }
    if (start.size() == head_bytes || start.find_first_not_of(" \t\r\n", layout.data_offset) != std::string::npos)
        return "";
    return file.name() + " has a header but no records; if sacct failed, save it again";
}

}  // namespace sluice
