// Finds the columns of delimited text, from its header or from --fields, or says why there are none.
#include <algorithm>

#include "accounting/text/stray_lines.hpp"
#include "accounting/text/text_scanner.hpp"
#include "base/byte_stream.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/job.hpp"

namespace sluice {
namespace {

// True for a line with at least half of the layout's cells filled in, which no title has.
bool looks_like_record(std::string_view line, const Layout& layout) {
    std::vector<std::string_view> cells;
    split(line, layout.delimiter, cells);
    const auto filled = std::count_if(cells.begin(), cells.end(), [](auto cell) { return !bare(cell).empty(); });
    return cells.size() >= layout.columns.size() && 2 * static_cast<std::size_t>(filled) >= layout.columns.size() &&
           !contains(line, "sacct");
}

// The first line above a header that is no title, and so must be read or counted as bad.
std::optional<std::string_view> find_data_above(std::string_view title, std::string_view below, const Layout& layout) {
    // Records above the header, as after `sort`, are data too.
    for (std::string_view above = without_bom(title); !above.empty();) {
        const std::string_view line = take_line(above);
        if (looks_like_record(line, layout))
            return find_any_record({without_bom(title).data(), line.data()}).value_or(line);
    }
    // sacct prints its header even when it fails.
    const std::string_view error = find_sacct_error(title);
    below.remove_prefix(std::min(below.size(), below.find_first_not_of(" \t\r\n")));
    const std::string_view next = take_line(below);
    const bool has_records = !next.empty() && !next.starts_with("sacct: ") && !parse_header(next, layout.delimiter);
    return error.empty() || has_records ? std::nullopt : std::optional{error};
}

std::optional<Layout> find_header(std::string_view head, const LayoutHint& hint, const std::string& file) {
    for (std::string_view rest = without_bom(head); !rest.empty();) {
        const std::string_view title = head.substr(0, head.size() - rest.size());
        std::optional<Layout> layout = parse_header(take_line(rest), hint.delimiter);
        if (trim(rest).starts_with("-----") && contains(lower(head.substr(0, head.size() - rest.size())), "jobid")) {
            fail("{} looks like sacct's fixed-width table, but its dashes do not match its headings; run sacct with -P",
                 file);
        }
        if (!layout) continue;
        const std::optional<std::string_view> data = find_data_above(title, rest, *layout);
        layout->data_offset = data ? static_cast<std::size_t>(data->data() - head.data()) : head.size() - rest.size();
        return layout;
    }
    return std::nullopt;
}

// `sacct -p` ends every line with the delimiter.
bool has_trailing_delimiter(std::string_view head, const Layout& layout) {
    std::vector<std::string_view> cells;
    int votes = 0;
    while (!head.empty()) {
        split(take_line(head), layout.delimiter, cells);
        if (cells.size() == layout.columns.size()) --votes;
        if (cells.size() > layout.columns.size()) votes += cells.back().empty() ? 1 : -1;
    }
    return votes > 0;
}

// Whether a line of words, cut as `layout`, is a header and not a title. `next` is the line below it, if any.
bool heads(const Layout& layout, std::string_view next, std::string_view usual_delimiter) {
    if (next.empty())
        return std::ranges::any_of(layout.columns, [](const std::string& name) { return find_field(name) != nullptr; });
    if (layout.delimiter != usual_delimiter && contains(next, usual_delimiter)) return false;
    return !parse_any_header(next, layout.delimiter) && looks_like_record(next, layout);
}

// A header in a site's own words.
std::optional<Layout> find_own_header(std::string_view head, const std::string& usual_delimiter) {
    constexpr int max_lines = 20;
    std::string_view rest = head;
    for (int count = 0; count < max_lines && !rest.empty(); ++count) {
        const std::string_view line = take_line(rest);
        std::optional<Layout> layout = parse_any_header(line, usual_delimiter);
        std::string_view below = rest.substr(std::min(rest.size(), rest.find_first_not_of("\r\n")));
        if (layout && heads(*layout, take_line(below), usual_delimiter)) {
            layout->data_offset = head.size() - rest.size();
            return layout;
        }
        // Nothing below a record is a header.
        const bool has_cells = contains(line, usual_delimiter) || line.find_first_of(";,\t") != std::string_view::npos;
        if (!layout && has_cells && !contains(line, "sacct") && std::ranges::any_of(line, is_digit)) break;
    }
    return std::nullopt;
}

std::vector<std::string> unknown_names(const Layout& layout) {
    std::vector<std::string> names;
    for (const std::string& name : layout.columns) {
        if (!name.empty() && !find_field(name)) names.push_back(excerpt(name));
    }
    return names;
}

bool names_each_column(const LayoutHint& hint, const Layout& layout) {
    const std::size_t count = layout.columns.size();
    return hint.columns.size() == count || (layout.columns.back().empty() && hint.columns.size() + 1 == count);
}

// A folder may mix dumps with sacct's headers and the files that --fields is meant for.
bool agrees_with_known_names(const LayoutHint& hint, const Layout& layout) {
    return std::equal(
        hint.columns.begin(), hint.columns.end(), layout.columns.begin(),
        [](const std::string& given, const std::string& own) { return given == own || !find_field(own); });
}

[[noreturn]] void refuse_own_header(const std::string& file, const Layout& layout) {
    std::vector<std::string> fields;
    fields.reserve(layout.columns.size());
    for (const std::string& name : layout.columns) fields.push_back(find_field(name) ? name : "-");
    if (layout.columns.back().empty()) fields.pop_back();
    const std::vector<std::string> unknown = unknown_names(layout);
    if (unknown.empty()) {
        fail(
            "{} has a header, but no JobID or JobIDRaw column, without which its jobs and steps cannot be told apart; "
            "save it again with sacct -P -o JobID,{}",
            file, join(fields, ","));
    }
    fail(
        "{} has columns with names that sacct does not use: {}. Name the columns with --fields={} and put sacct's "
        "name, "
        "such as {}NCPUS, Start, End or ElapsedRaw, in place of each dash; a column that keeps its dash is not read",
        file, join(unknown, ", "), join(fields, ","), layout.has_id() ? "" : "JobID (which is needed), ");
}

// Empty if the line has none of the usual ones. As it is typed after --delimiter.
std::string_view likely_delimiter(std::string_view line) {
    if (contains(line, "|")) return "|";
    if (contains(line, "\t")) return "\\t";
    return contains(line, ";") ? ";" : contains(line, ",") ? "," : "";
}

// sacct pads each value to its column's width, and a job's id stands alone.
bool is_row_of_table(std::string_view line) {
    if (!contains(trim(line), "  ") || line.find_first_of("|\t;") != std::string_view::npos) return false;
    line = trim(line);
    return parse_job_id(take_until(line, ' ')).has_value();
}

[[noreturn]] void refuse_messages(const std::string& file, std::string_view text) {
    text.remove_prefix(text.find_first_not_of(" \t\r\n"));
    fail("{} holds messages and no records (it starts {}); move it away, and if it was to be a dump, save that again",
         file, excerpt(take_line(text)));
}

[[noreturn]] void refuse_without_header(const std::string& file, std::string_view line, const LayoutHint& hint) {
    if (is_row_of_table(line)) {
        fail(
            "{} looks like sacct's fixed-width table without its headings, which alone show where each column ends; "
            "save it again with sacct -P, and without -n or --noheader",
            file);
    }
    const std::string_view delimiter = likely_delimiter(line);
    if (!hint.columns.empty()) {
        fail(
            "{} does not have the delimiter {} (it starts {}); move it away if it is not a dump, or else name the "
            "right one with --delimiter{}",
            file, excerpt(hint.delimiter.empty() ? "|" : hint.delimiter), excerpt(line),
            delimiter.empty() ? "" : fmt::format(" '{}'", delimiter));
    }
    fail(
        "{} has no header with a JobID column (it starts {}); move it away if it is not a dump. If it is sacct's "
        "output, name its columns with --fields, "
        "as for sacct -o{}",
        file, excerpt(line),
        delimiter.empty() || delimiter == "|" ? "" : fmt::format(", and give --delimiter '{}'", delimiter));
}

}  // namespace

std::optional<Layout> recognize_text(const File& file, std::string_view start, const LayoutHint& hint) {
    const std::string_view head = whole_lines(file, start, head_bytes);
    if (auto layout = find_header(head, hint, file.name())) {
        if (names_each_column(hint, *layout) && agrees_with_known_names(hint, *layout))
            std::ranges::copy(hint.columns, layout->columns.begin());
        return layout;
    }
    const std::string_view text = without_bom(head);
    Layout layout{hint.columns, hint.delimiter.empty() ? "|" : hint.delimiter, head.size() - text.size()};
    if (!hint.columns.empty() && !layout.has_id()) fail_usage("--fields must include JobID or JobIDRaw");
    if (is_only_messages(text)) refuse_messages(file.name(), text);
    if (auto own = find_own_header(head, layout.delimiter)) {
        if (!names_each_column(hint, *own)) refuse_own_header(file.name(), *own);
        std::ranges::copy(hint.columns, own->columns.begin());
        return own;
    }
    if (hint.columns.empty() || (hint.columns.size() > 1 && !contains(text, layout.delimiter))) {
        std::string_view rest = text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
        refuse_without_header(file.name(), take_line(rest), hint);
    }
    if (has_trailing_delimiter(text, layout)) layout.columns.emplace_back();
    return layout;
}

}  // namespace sluice
