#include "accounting/forms.hpp"

#include <algorithm>
#include <array>

#include "accounting/json/json_scanner.hpp"
#include "accounting/slurmdbd/archive_scanner.hpp"
#include "accounting/text/csv_scanner.hpp"
#include "accounting/text/jobcomp_scanner.hpp"
#include "accounting/text/stray_lines.hpp"
#include "accounting/text/table_scanner.hpp"
#include "accounting/text/text_scanner.hpp"
#include "base/byte_stream.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

// In the order in which they are tried. The last one takes any file, or says what is wrong with it.
constexpr auto forms = std::to_array<Form>({
    {"slurmdbd", recognize_archive, scan_archive, false},
    {"json", recognize_json, scan_json, false},
    {"jobcomp", recognize_jobcomp, scan_jobcomp, false},
    {"table", recognize_table, scan_table, false},
    {"csv", recognize_csv, scan_csv, false},
    {"delimited", recognize_text, scan_text, true},
});

const Form& form_of(const Layout& layout) {
    return *std::find_if(forms.begin(), forms.end(), [&](const Form& form) { return form.name == layout.form; });
}

void refuse_records_in_title(const File& file, std::string_view title) {
    const std::optional<std::string_view> record = find_any_record(without_bom(title));
    if (!record) return;
    fail(
        "{}, line {}: {} looks like a record, but stands above a dump with other columns; move such lines to a file "
        "of their own and name their columns with --fields, or delete them if they are a title",
        file.name(), 1 + std::count(title.data(), record->data(), '\n'), excerpt(*record));
}

}  // namespace

std::optional<Layout> find_layout(const File& file, const LayoutHint& hint) {
    const std::string start = read_start(file, head_bytes);
    if (start.size() < head_bytes && without_bom(start).find_first_not_of(" \t\r\n") == std::string_view::npos) {
        return std::nullopt;
    }
    if (start.starts_with("\x89HDF\r\n")) {
        fail(
            "{} is an HDF5 file. If it is a store's segment, give the store's folder to --input; Slurm's profiles go "
            "to --telemetry",
            file.name());
    }
    return layout_of_text(file, start, hint);
}

Layout layout_of_text(const File& file, std::string_view start, const LayoutHint& hint) {
    for (const Form& form : forms) {
        std::optional<Layout> layout = form.recognize(file, start, hint);
        if (!layout) continue;
        layout->form = form.name;
        if (form.name != "slurmdbd") refuse_records_in_title(file, start.substr(0, layout->data_offset));
        return std::move(*layout);
    }
    fail("{} is not accounting in any form that sluice reads", file.name());
}

bool has_ranges(const File& file, const Layout& layout) {
    const bool is_part = layout.begin_offset > 0 || layout.end_offset != end_of_file;
    return form_of(layout).has_ranges && !is_part && is_plain(file);
}

ScanResult scan_jobs(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take) {
    ScanResult result = form_of(source.layout).scan(source, range, tick, take);
    if (range == ByteRange{}) result.owned = range;
    return result;
}

}  // namespace sluice
