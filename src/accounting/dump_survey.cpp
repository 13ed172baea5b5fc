#include "accounting/dump_survey.hpp"

#include <algorithm>

#include "accounting/elapsed_order.hpp"
#include "accounting/forms.hpp"
#include "accounting/text/aligner.hpp"
#include "accounting/text/line_window.hpp"
#include "accounting/text/stray_lines.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

// A scan also stops at a record that holds a header. Where that record ends cannot be known, nor whether the header is
// only a job's name.
void refuse_header_in_record(const File& file, std::uint64_t offset, const Layout& above) {
    const std::string head = read_head_at(file, offset);
    std::string_view rest = without_bom(head);
    const std::string_view line = take_line(rest);
    std::string_view header = trailing_header(line);
    const std::string_view before = header.empty() ? "" : line.substr(0, line.size() - header.size());
    const bool is_joined = std::ranges::any_of(before, is_digit) || (!before.empty() && is_letter(before.back()));
    if (!is_joined && header_kind(line, above) != HeaderKind::none) return;
    std::int64_t number = 1;
    for (; header.empty() && !rest.empty(); ++number) header = trailing_header(take_line(rest));
    for (LineWindow lines{file, 0, [](std::uint64_t /*bytes*/) {}}; lines.next() && lines.offset() < offset;) ++number;
    fail(
        "{}, line {}: a record runs into the header {}, as when a dump is appended to one that was cut off. Move that "
        "header and all below it to a file of their own; if it is only a job's name, delete it",
        file.name(), number, excerpt(header));
}

DateOrder order_of_part(const File& file, const DateEvidence& dates, DateOrder given, std::int64_t first_line) {
    try {
        return dates.is_empty() ? DateOrder::unknown : dates.settle(file, given);
    } catch (const Error& error) {
        fail(
            "{}. This is about the part from line {}, which is read as a file of its own; if the parts differ in "
            "their order, write its dates as 2026-03-17",
            error.what(), first_line);
    }
}

Layout layout_from(const File& file, std::uint64_t offset, const LayoutHint& hint) {
    const std::string head = read_head_at(file, offset);
    Layout layout = layout_of_text(file, head, hint);
    std::string_view rest = without_bom(head);
    // Nothing may be passed over as a title here.
    if (const std::string_view line = take_line(rest);
        layout.form == "table" ? layout.data_offset > 0 : layout.header != line) {
        fail(
            "{}, byte {}: {} looks like the headings of a table, but no line of dashes follows; delete that line, or "
            "save that part with sacct -P",
            file.name(), offset, excerpt(line));
    }
    layout.begin_offset = offset;
    layout.data_offset += offset;
    return layout;
}

// Numbers the parts' first lines, and refuses a header that may be a line of a job's name. Slurm escapes nothing, so
// such a name would otherwise change the meaning of every record below it.
void check_headers(const File& file, std::vector<DumpPart>& parts, const Tick& tick) {
    LineWindow lines{file, 0, tick};
    std::int64_t line = 1;
    bool has_line = lines.next();
    for (std::size_t index = 0; index < parts.size(); ++index) {
        parts[index].first_line = line;
        const Layout& above = parts[index > 0 ? index - 1 : 0].layout;
        std::optional<Aligner> aligner;
        if (index > 0 && above.form == "delimited" && above.has_users_text()) aligner.emplace(above);
        std::int64_t records = 0;
        std::int64_t as_above = 0;
        for (; has_line && lines.offset() < parts[index].layout.end_offset; has_line = lines.next(), ++line) {
            if (!aligner || lines.offset() < parts[index].layout.data_offset || lines.record().empty()) continue;
            ++records;
            as_above += aligner->fits_exactly(lines.record()) ? 1 : 0;
        }
        if (as_above == 0 || 2 * as_above < records) continue;
        fail(
            "{0}, line {1}: a header with other columns stands here, but the records below it fit the columns above "
            "it, so it "
            "may be part of a job's name. If it is, delete that line; otherwise move line {1} and all below it to a "
            "file of "
            "their own",
            file.name(), parts[index].first_line);
    }
}

}  // namespace

bool may_be_refuted(const Layout& layout) {
    return !layout.form.empty() && layout.form != "slurmdbd" && layout.form != "json";
}

std::vector<DumpPart> survey_dump(const File& file, const Layout& first, const LayoutHint& hint, const Tick& tick) {
    if (!may_be_refuted(first)) return {{first}};
    const Zone utc;
    std::vector<DateEvidence> dates;
    std::vector<DumpPart> parts{{first}};
    std::vector<std::uint64_t> empty_parts;
    for (;;) {
        Layout& layout = parts.back().layout;
        const ScanResult scan = scan_jobs({.file = file, .layout = layout, .zone = utc, .dates = &dates.emplace_back()},
                                          {}, tick, [](Job& /*job*/) {});
        layout.end_offset = scan.other_header_offset;
        if (layout.end_offset == end_of_file) break;
        if (scan.jobs + scan.stray_steps + scan.rejected.count() == 0) empty_parts.push_back(layout.begin_offset);
        if (parts.size() == max_dump_parts)
            fail("{} changes its columns more often than the limit of {} times; split it into smaller files",
                 file.name(), max_dump_parts - 1);
        refuse_header_in_record(file, layout.end_offset, layout);
        parts.push_back({layout_from(file, layout.end_offset, hint)});
    }
    for (std::size_t index = 0; index < parts.size(); ++index)
        learn_order_from_elapsed(file, parts[index].layout, tick, dates[index]);
    if (parts.size() == 1) {
        if (!dates[0].is_empty())
            parts[0].layout.date_order = dates[0].settle(file, hint.date_order, hint.is_only_file);
        return parts;
    }
    check_headers(file, parts, tick);
    for (std::size_t index = 0; index < parts.size(); ++index)
        parts[index].layout.date_order = order_of_part(file, dates[index], hint.date_order, parts[index].first_line);
    // The columns of a header without records must not decide what the input has.
    std::erase_if(
        parts, [&](const DumpPart& part) { return std::ranges::binary_search(empty_parts, part.layout.begin_offset); });
    return parts;
}

}  // namespace sluice
