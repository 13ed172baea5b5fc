#include "accounting/layout.hpp"

#include <algorithm>

#include "accounting/text/line_window.hpp"
#include "base/byte_stream.hpp"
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

Layout cut_header(std::string_view line, std::string_view delimiter) {
    std::vector<std::string_view> names;
    split(line, delimiter, names);
    Layout layout{{}, std::string{delimiter}};
    layout.header = line;
    for (const std::string_view name : names) {
        const FieldSpec* spec = find_field(name);
        layout.columns.emplace_back(spec ? spec->name : bare(name));
    }
    return layout;
}

std::ptrdiff_t count_known(const Layout& layout) {
    return std::ranges::count_if(layout.columns, [](const std::string& name) { return find_field(name) != nullptr; });
}

bool is_header_of_sacct(const Layout& layout) {
    const std::ptrdiff_t known = count_known(layout);
    return layout.has_id() && known >= 2 &&
           2 * known >= std::ssize(layout.columns) - std::ranges::count(layout.columns, "");
}

// Without the line of dashes, which follows.
bool is_table_heading(std::string_view line) {
    if (line.size() > max_header_bytes || !contains(line, "JobID") || contains(line, "sacct")) return false;
    return is_header_of_sacct(cut_header(line, " "));
}

}  // namespace

FieldSet Layout::fields() const {
    FieldSet set;
    for (const FieldSpec& spec : specs()) set.add(spec.field);
    if (set.has(Field::cpu_time) || set.has(Field::cpu_time_raw)) set.add(Field::ncpus);
    return set;
}

std::vector<FieldSpec> Layout::specs() const {
    std::vector<FieldSpec> result;
    result.reserve(columns.size());
    FieldSet seen;
    const bool has_cores = is_listed(columns, "NCPUS") || is_listed(columns, "AllocCPUS");
    for (const std::string& name : columns) {
        const FieldSpec* known = find_field(name);
        FieldSpec spec = known ? *known : FieldSpec{name};
        // These three only stand in for the usual columns.
        if (name == "AllocNodes" && !is_listed(columns, "NNodes")) spec.field = Field::nnodes;
        if (has_cores && (spec.field == Field::cpu_time || spec.field == Field::cpu_time_raw))
            spec.field = Field::unused;
        if (seen.has(spec.field)) spec.field = Field::unused;
        seen.add(spec.field);
        result.push_back(spec);
    }
    if (columns.back().empty()) result.back().content = Content::nothing;
    return result;
}

bool Layout::has_users_text() const {
    return std::ranges::any_of(specs(), [](const FieldSpec& spec) {
        return spec.content == Content::text && spec.field != Field::admin_comment;
    });
}

std::optional<Layout> parse_header(std::string_view line, std::string_view delimiter) {
    if (line.size() > max_header_bytes) return std::nullopt;
    // The second test is for the command itself, which often stands above its output.
    if (!contains(folded(line), "jobid") || contains(line, "sacct")) return std::nullopt;
    line = without_bom(line);
    for (const std::string_view candidate : {delimiter, first_gap(line), {"|"}, {","}, {";"}, {"\t"}}) {
        if (candidate.empty()) continue;
        if (Layout layout = cut_header(line, candidate); is_header_of_sacct(layout)) return layout;
    }
    return std::nullopt;
}

std::optional<Layout> parse_any_header(std::string_view line, std::string_view delimiter) {
    if (line.size() > max_header_bytes || contains(line, "sacct")) return std::nullopt;
    const auto is_name = [](const std::string& cell) { return cell.empty() || !is_digit(cell[0]); };
    for (const std::string_view candidate : {delimiter, {"|"}, {"\t"}, {";"}, {","}}) {
        if (candidate.empty()) continue;
        Layout layout = cut_header(without_bom(line), candidate);
        const bool has_names = std::ssize(layout.columns) - std::ranges::count(layout.columns, "") >= 2;
        if (has_names && std::ranges::all_of(layout.columns, is_name)) return layout;
    }
    return std::nullopt;
}

HeaderKind header_kind(std::string_view line, const Layout& layout) {
    if (!layout.header.empty() && without_bom(line) == layout.header) return HeaderKind::repeated;
    const std::optional<Layout> header = parse_header(line, layout.delimiter);
    if (!header) return is_table_heading(line) ? HeaderKind::other : HeaderKind::none;
    return header->columns == layout.columns && header->delimiter == layout.delimiter ? HeaderKind::repeated
                                                                                      : HeaderKind::other;
}

std::string read_head_at(const File& file, std::uint64_t offset) {
    if (offset == 0) return read_start(file, head_bytes);
    std::string head;
    for (LineWindow lines{file, offset, [](std::uint64_t /*bytes*/) {}}; head.size() < head_bytes && lines.next();)
        head.append(lines.whole_text());
    head.resize(std::min(head.size(), head_bytes));
    return head;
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

}  // namespace sluice
