#include "accounting/layout.hpp"

#include <algorithm>

#include "base/byte_stream.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

constexpr int max_title_lines = 20;
constexpr std::size_t max_header_bytes = 8192;

// What stands between the first column's name and the second's.
std::string_view first_gap(std::string_view line) {
    const auto in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
    const auto* begin = std::find_if_not(std::find_if(line.begin(), line.end(), in_name), line.end(), in_name);
    std::string_view gap{begin, std::find_if(begin, line.end(), in_name)};
    if (gap.find_first_not_of(" \"") == std::string_view::npos) return gap;
    gap.remove_prefix(gap.find_first_not_of(" \""));
    return gap.substr(0, gap.find_last_not_of(" \"") + 1);
}

std::optional<Layout> header_under(std::string_view line, std::string_view delimiter) {
    std::vector<std::string_view> names;
    split(line, delimiter, names);
    Layout layout{{}, std::string{delimiter}};
    std::size_t known = 0;
    std::size_t unknown = 0;
    for (const std::string_view name : names) {
        const FieldSpec* spec = find_field(name);
        layout.columns.emplace_back(spec ? spec->name : bare(name));
        if (!layout.columns.back().empty()) ++(spec ? known : unknown);
    }
    const FieldSet fields = layout.fields();
    if (!fields.has(Field::job_id) && !fields.has(Field::job_id_raw)) return std::nullopt;
    return known >= 2 && known >= unknown ? std::optional{layout} : std::nullopt;
}

// True for a line with at least half of the layout's cells filled in, which no title has.
bool looks_like_record(std::string_view line, const Layout& layout) {
    std::vector<std::string_view> cells;
    split(line, layout.delimiter, cells);
    const auto filled = std::count_if(cells.begin(), cells.end(), [](auto cell) { return !bare(cell).empty(); });
    return cells.size() >= layout.columns.size() && 2 * static_cast<std::size_t>(filled) >= layout.columns.size() &&
           !contains(line, "sacct");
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
        layout->data_offset = head.size() - rest.size();
        // Records above the header, as after `sort`, are data too.
        for (std::string_view above = without_bom(title); !above.empty();) {
            const std::size_t offset = title.size() - above.size();
            if (looks_like_record(take_line(above), *layout)) {
                layout->data_offset = offset;
                break;
            }
        }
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

}  // namespace

FieldSet Layout::fields() const {
    FieldSet set;
    for (const FieldSpec& spec : specs()) set.add(spec.field);
    return set;
}

std::vector<FieldSpec> Layout::specs() const {
    std::vector<FieldSpec> result;
    FieldSet seen;
    for (const std::string& name : columns) {
        const FieldSpec* known = find_field(name);
        FieldSpec spec = known ? *known : FieldSpec{name};
        if (seen.has(spec.field)) spec.field = Field::unused;
        seen.add(spec.field);
        result.push_back(spec);
    }
    if (columns.back().empty()) result.back().content = Content::nothing;
    return result;
}

std::optional<Layout> parse_header(std::string_view line, std::string_view delimiter) {
    if (line.size() > max_header_bytes) return std::nullopt;
    // The second test is for the command itself, which often stands above its output.
    if (!contains(folded(line), "jobid") || contains(line, "sacct")) return std::nullopt;
    line = without_bom(line);
    for (const std::string_view candidate : {delimiter, first_gap(line), {"|"}, {","}, {";"}, {"\t"}}) {
        if (candidate.empty()) continue;
        if (auto layout = header_under(line, candidate)) return layout;
    }
    return std::nullopt;
}

void fail_on_other_columns(const File& file, std::uint64_t offset) {
    fail("{}, byte {}: a header with other columns begins here; put each layout in a file of its own", file.name(),
         offset);
}

bool is_repeated_header(std::string_view line, const Layout& layout, const File& file, std::uint64_t offset) {
    const std::optional<Layout> header = parse_header(line, layout.delimiter);
    if (header && (header->columns != layout.columns || header->delimiter != layout.delimiter))
        fail_on_other_columns(file, offset);
    return header.has_value();
}

std::optional<std::size_t> find_below_title(std::string_view start, const LayoutHint& hint,
                                            const std::function<bool(std::string_view)>& begins_form) {
    const std::string delimiter = hint.delimiter.empty() ? "|" : hint.delimiter;
    std::string_view rest = without_bom(start);
    for (int lines = 0; lines <= max_title_lines && !rest.empty();) {
        if (begins_form(rest)) return start.size() - rest.size();
        const std::string_view line = take_line(rest);
        // What follows a header or a record of delimited text is somebody's comment, whatever it looks like.
        if (parse_header(line, delimiter) || (!hint.columns.empty() && contains(line, delimiter))) break;
        lines += trim(line).empty() ? 0 : 1;
    }
    return std::nullopt;
}

std::optional<Layout> recognize_text(const File& file, std::string_view start, const LayoutHint& hint) {
    const std::string_view head = whole_lines(file, start, head_bytes);
    const std::string_view text = without_bom(head);
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    if (auto layout = find_header(head, hint, file.name())) return layout;

    std::string_view rest = text.substr(std::min(first, text.size()));
    if (hint.columns.empty()) {
        fail("{} has no header with a JobID column (it starts {}); name its columns with --fields, as for sacct -o",
             file.name(), excerpt(take_line(rest)));
    }
    Layout layout{hint.columns, hint.delimiter.empty() ? "|" : hint.delimiter, head.size() - text.size()};
    if (!layout.fields().has(Field::job_id) && !layout.fields().has(Field::job_id_raw)) {
        fail_usage("--fields must include JobID or JobIDRaw");
    }
    if (layout.columns.size() > 1 && !contains(text, layout.delimiter)) {
        fail("{} does not have the delimiter {} (it starts {}); name the right one with --delimiter", file.name(),
             excerpt(layout.delimiter), excerpt(take_line(rest)));
    }
    if (has_trailing_delimiter(text, layout)) layout.columns.emplace_back();
    return layout;
}

}  // namespace sluice
