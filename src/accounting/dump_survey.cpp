#include "accounting/dump_survey.hpp"

#include <algorithm>

#include "accounting/forms.hpp"
#include "accounting/text/aligner.hpp"
#include "accounting/text/line_window.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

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
    DateEvidence dates;
    std::vector<DumpPart> parts{{first}};
    std::vector<std::uint64_t> empty_parts;
    for (;;) {
        Layout& layout = parts.back().layout;
        const ScanResult scan =
            scan_jobs({.file = file, .layout = layout, .zone = utc, .dates = &dates}, {}, tick, [](Job& /*job*/) {});
        layout.end_offset = scan.other_header_offset;
        if (layout.end_offset == end_of_file) break;
        if (scan.jobs + scan.stray_steps + scan.rejected.count() == 0) empty_parts.push_back(layout.begin_offset);
        if (parts.size() == max_dump_parts)
            fail("{} changes its columns more often than the limit of {} times; split it into smaller files",
                 file.name(), max_dump_parts - 1);
        parts.push_back({layout_from(file, layout.end_offset, hint)});
    }
    if (parts.size() > 1) check_headers(file, parts, tick);
    // The columns of a header without records must not decide what the input has.
    std::erase_if(
        parts, [&](const DumpPart& part) { return std::ranges::binary_search(empty_parts, part.layout.begin_offset); });
    const DateOrder order = dates.is_empty() ? DateOrder::unknown : dates.settle(file, hint.date_order);
    for (DumpPart& part : parts) part.layout.date_order = order;
    return parts;
}

}  // namespace sluice
