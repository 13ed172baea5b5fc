#include "accounting/text/csv_scanner.hpp"

#include <algorithm>

#include "accounting/job_assembler.hpp"
#include "accounting/text/line_window.hpp"
#include "accounting/text/stray_lines.hpp"
#include "accounting/text/text_scanner.hpp"
#include "base/csv.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

// Inside a quoted cell, two quotes stand for one.
bool closes_quote(std::string_view line) {
    for (auto at = line.find('"'); at != std::string_view::npos; at = line.find('"', at + 2)) {
        if (!line.substr(at).starts_with("\"\"")) return true;
    }
    return false;
}

bool is_empty_row(const std::vector<std::string>& values) {
    return std::all_of(values.begin(), values.end(), [](const std::string& value) { return trim(value).empty(); });
}

// sacct never quotes, though a user's comment may. So the quotes must be around a heading or another kind of value,
// or else be what makes a record fit.
bool shows_quoting(std::string_view text, const Layout& layout) {
    const std::vector<FieldSpec> specs = layout.specs();
    std::vector<std::string> values;
    std::vector<std::string_view> pieces;
    std::size_t fitting = 0;
    std::size_t misfitting = 0;
    bool is_quoted = false;
    for (std::string record; !text.empty();) {
        const std::string_view line = take_line(text);
        const bool is_open = !record.empty();
        record.append(is_open ? "\n" : "").append(line);
        if (is_open && !closes_quote(line)) continue;
        const Quoting quoting = split_quoted(record, layout.delimiter, values);
        if (quoting == Quoting::open && values.size() <= specs.size()) continue;
        if (quoting == Quoting::closed && values.size() == specs.size()) {
            ++fitting;
            split(record, layout.delimiter, pieces);
            is_quoted |= is_open || pieces.size() != specs.size();
            for (std::size_t i = 0; i < specs.size() && !is_quoted; ++i) {
                is_quoted = specs[i].content != Content::text && trim(pieces[i]).starts_with('"');
            }
        } else if (!is_empty_row(values)) {
            ++misfitting;
        }
        record.clear();
    }
    return is_quoted && fitting > misfitting;
}

// Splits the record that begins on the window's line. One that does not fit is taken to be that line alone, so that a
// stray quote costs one record.
Quoting split_record(LineWindow& lines, const Layout& layout, std::vector<std::string>& values) {
    Quoting quoting = split_quoted(lines.record(), layout.delimiter, values);
    if (quoting != Quoting::open) return quoting;
    while (quoting == Quoting::open && values.size() <= layout.columns.size() && lines.extend()) {
        if (closes_quote(lines.last_line())) quoting = split_quoted(lines.record(), layout.delimiter, values);
    }
    if (quoting == Quoting::closed && values.size() == layout.columns.size()) return quoting;
    lines.shrink();
    return split_quoted(lines.record(), layout.delimiter, values);
}

std::string misfit(Quoting quoting, std::size_t found, const Layout& layout, std::string_view record) {
    if (quoting == Quoting::open) return "a quote is not closed in " + excerpt(record);
    if (quoting == Quoting::malformed) return "text follows a closing quote in " + excerpt(record);
    return fmt::format("{} where the columns ask for {}, in {}", count_of(static_cast<std::int64_t>(found), "field"),
                       layout.columns.size(), excerpt(record));
}

}  // namespace

std::optional<Layout> recognize_csv(const File& file, std::string_view start, const LayoutHint& hint) {
    if (!contains(start, "\"")) return std::nullopt;
    std::optional<Layout> layout = recognize_text(file, start, hint);
    // Bars are sacct's own delimiter, and that reader copes with quotes here and there.
    if (!layout || !is_spreadsheet_delimiter(layout->delimiter)) return std::nullopt;
    return shows_quoting(start.substr(layout->data_offset), *layout) ? layout : std::nullopt;
}

ScanResult scan_csv(const ScanSource& source, ByteRange /*range*/, const Tick& tick, const TakeJob& take) {
    const std::vector<FieldSpec> specs = source.layout.specs();
    LineWindow lines{source.file, source.layout.data_offset, tick};
    JobAssembler jobs{source, take};
    std::vector<std::string> values;
    while (lines.next()) {
        const Quoting quoting = split_record(lines, source.layout, values);
        if (quoting == Quoting::closed && is_empty_row(values)) continue;
        Cells cells;
        for (std::size_t i = 0; i < std::min(specs.size(), values.size()); ++i) {
            cells[specs[i].field] = specs[i].field == Field::job_name ? values[i] : trim(values[i]);
        }
        const bool fits = quoting == Quoting::closed && values.size() == specs.size();
        const std::string_view id_text = cells[jobs.id_field()];
        const bool is_record = fits && parse_job_id(id_text) && !may_hold_column_name(id_text);
        const HeaderKind header = is_record ? HeaderKind::none : header_kind(lines.record(), source.layout);
        if (header == HeaderKind::other) return jobs.finish(lines.offset());
        if (header == HeaderKind::repeated) continue;
        if (!is_record && ends_in_other_header(lines.record(), source.layout)) return jobs.finish(lines.offset());
        if (fits) {
            jobs.add(cells, lines.offset());
            if (lines.lacks_newline() && !lines.record().ends_with('"'))
                jobs.doubt_last_value(lines.offset(), specs.back().field);
        } else {
            jobs.reject(lines.offset(), misfit(quoting, values.size(), source.layout, lines.record()), id_text);
        }
    }
    return jobs.finish();
}

}  // namespace sluice
