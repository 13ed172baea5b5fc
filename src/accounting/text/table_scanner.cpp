#include "accounting/text/table_scanner.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "accounting/job_assembler.hpp"
#include "accounting/text/line_window.hpp"
#include "accounting/text/stray_lines.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

constexpr int max_row_lines = 100;

struct Table {
    Layout layout;
    std::vector<std::size_t> widths;  // a blank follows each column
    std::size_t indent = 0;
    bool is_padded = false;  // no editor took the blanks off the lines' ends, so a short row is a broken one
};

// From a line of headings and one of dashes.
std::optional<Table> parse_headings(std::string_view text) {
    const std::string_view headings = take_line(text);
    const std::string_view dashes = take_line(text);
    if (!contains(dashes, "--") || dashes.find_first_not_of("- ") != std::string_view::npos) return std::nullopt;
    Table table{{}, {}, dashes.find('-'), dashes.ends_with(' ')};
    for (std::size_t at = table.indent; at < dashes.size() && dashes[at] == '-'; at += table.widths.back() + 1) {
        table.widths.push_back(std::min(dashes.find(' ', at), dashes.size()) - at);
        const std::string_view name = trim(headings.substr(std::min(at, headings.size()), table.widths.back()));
        const FieldSpec* spec = find_field(name);
        // Headings are cut too, without a mark.
        if (!spec && name.size() == table.widths.back()) spec = only_field_starting(name);
        const std::size_t end = at + table.widths.back();
        if (name.empty() || (end < headings.size() && headings[end] != ' ')) return std::nullopt;
        table.layout.columns.emplace_back(spec ? spec->name : name);
    }
    if (contains(trim(dashes), "  ")) return std::nullopt;
    return table.layout.has_id() ? std::optional{table} : std::nullopt;
}

bool is_cut(std::string_view value, std::size_t width, Content content) {
    if (value.size() != width) return false;
    // A time gets no mark: it ends early, or is all #.
    constexpr std::size_t time_width = 19;
    return value.ends_with('+') ||
           (content == Content::time && width < time_width && value.find_first_of("-#") != std::string_view::npos);
}

// The two states that sacct's default width cuts. No other begins as they do.
std::string_view state_beginning(std::string_view value) {
    return value.starts_with("CANCELLED") ? "CANCELLED" : value.starts_with("OUT_OF_") ? "OUT_OF_MEMORY" : "";
}

bool tells_the_run(Field field) {
    return field == Field::job_id || field == Field::job_id_raw || field == Field::cluster || field == Field::state ||
           field == Field::submit || field == Field::start || field == Field::end;
}

bool is_read_of_steps(Field field) {
    return field == Field::cluster || field == Field::max_rss || field == Field::ntasks ||
           field == Field::tres_usage_in_tot;
}

bool is_delimited_header(std::string_view line) {
    const std::optional<Layout> header = parse_header(line, "");
    return header && header->delimiter.find_first_not_of(' ') != std::string::npos;
}

bool ends_in_header(std::string_view line) {
    const std::string_view header = trailing_header(line);
    return !header.empty() && !trim(line.substr(0, line.size() - header.size())).empty();
}

class TableScanner {
public:
    TableScanner(const ScanSource& source, const Tick& tick, const TakeJob& take)
        : source_{source},
          specs_{source.layout.specs()},
          lines_{source.file, source.layout.data_offset, tick},
          jobs_{source, [this, &take](Job& job) { take(without_partial_sums(job)); }} {}

    ScanResult run();

private:
    enum class Match { whole, ends_in_text, none };

    HeaderKind take_headings();
    Match cut(std::string_view row);
    bool has_id() const { return parse_job_id(cells_[jobs_.id_field()]).has_value(); }
    bool join_lines();
    void add_row();
    Job& without_partial_sums(Job& job);

    const ScanSource& source_;
    std::vector<FieldSpec> specs_;
    LineWindow lines_;
    JobAssembler jobs_;
    Table table_;
    Cells cells_;
    std::vector<Field> cut_fields_;
    bool lacks_step_usage_ = false;  // of the open job
};

ScanResult TableScanner::run() {
    while (lines_.next()) {
        if (trim(lines_.record()).empty()) continue;
        Match fit = cut(lines_.record());
        const HeaderKind header = fit == Match::whole && has_id() ? HeaderKind::none : take_headings();
        if (header == HeaderKind::other) return jobs_.finish(lines_.offset());
        if (header == HeaderKind::repeated) continue;
        if (fit == Match::ends_in_text && !join_lines()) {
            lines_.shrink();
            fit = table_.is_padded ? Match::none : fit;
        }
        // The window may have moved its text.
        cut(lines_.record());
        if ((fit == Match::none || !has_id()) &&
            (is_delimited_header(lines_.record()) || ends_in_header(lines_.record())))
            return jobs_.finish(lines_.offset());
        if (fit != Match::none) {
            add_row();
        } else {
            jobs_.reject(lines_.offset(), "the row does not fit the table's columns: " + excerpt(lines_.record()),
                         cells_[jobs_.id_field()]);
        }
    }
    return jobs_.finish();
}

// Tables may follow each other, in other widths too.
HeaderKind TableScanner::take_headings() {
    const bool is_extended = lines_.extend();
    std::optional<Table> table = is_extended ? parse_headings(lines_.record()) : std::nullopt;
    if (!table) {
        lines_.shrink();
        return HeaderKind::none;
    }
    if (table->layout.columns != source_.layout.columns) return HeaderKind::other;
    table_ = std::move(*table);
    return HeaderKind::repeated;
}

TableScanner::Match TableScanner::cut(std::string_view row) {
    cells_ = {};
    cut_fields_.clear();
    if (table_.widths.empty() || !trim(row.substr(0, table_.indent)).empty()) return Match::none;
    row.remove_prefix(std::min(table_.indent, row.size()));
    for (std::size_t column = 0; column < specs_.size(); ++column) {
        const FieldSpec& spec = specs_[column];
        std::size_t width = table_.widths[column];
        // Numbers and durations are not cut, but push the rest of the row aside.
        const bool pushes = spec.content == Content::count || spec.content == Content::duration;
        if (pushes && !row.starts_with(' ')) width = std::max(width, std::min(row.find(' '), row.size()));
        const std::string_view value = trim(row.substr(0, width));
        cells_[spec.field] = value;
        if (spec.field != Field::unused && is_cut(value, width, spec.content)) cut_fields_.push_back(spec.field);
        if (spec.content != Content::text && contains(row.substr(0, width), "\n")) return Match::none;
        if (row.size() < width) {
            if (spec.content == Content::text) return Match::ends_in_text;
            // A value that is set to the right reaches its column's end.
            return table_.is_padded || (row.starts_with(' ') && !value.empty()) ? Match::none : Match::whole;
        }
        if (row.size() > width && row[width] != ' ') return Match::none;
        row.remove_prefix(std::min(width + 1, row.size()));
    }
    return trim(row).empty() ? Match::whole : Match::none;
}

// A line break in a name counts as one of its column's bytes.
bool TableScanner::join_lines() {
    for (int count = 1; count < max_row_lines && lines_.extend(); ++count) {
        if (cut(lines_.last_line()) == Match::whole && has_id()) return false;
        const Match fit = cut(lines_.record());
        if (fit != Match::ends_in_text) return fit == Match::whole && has_id();
    }
    return false;
}

void TableScanner::add_row() {
    const Field id_field = jobs_.id_field();
    const std::optional<JobId> id = parse_job_id(cells_[id_field]);
    const bool is_step = id && id->is_step;
    std::string names;
    for (const Field field : cut_fields_) {
        const std::string_view value = cells_[field];
        if (is_step && !is_read_of_steps(field)) continue;
        if (field == Field::state && !(cells_[field] = state_beginning(value)).empty()) continue;
        if (tells_the_run(field)) {
            const std::string_view id_text = cells_[id_field];
            jobs_.reject(lines_.offset(),
                         fmt::format("{0} is cut off at {1}; run sacct with -P, or widen it as in -o {0}%40",
                                     name_of(field), excerpt(value)),
                         field == id_field ? id_text.substr(0, id_text.size() - 1)
                         : is_step         ? id_text
                                           : "");
            return;
        }
        if (field != Field::job_name) cells_[field] = {};
        names.append(names.empty() ? "" : ", ").append(name_of(field));
    }
    if (!jobs_.add(cells_, lines_.offset())) return;
    // Its line may have broken off in any column.
    if (lines_.lacks_newline()) jobs_.doubt_last_value(lines_.offset(), id_field);
    if (names.empty()) return;
    jobs_.note_incomplete(lines_.offset(), fmt::format("sacct cut off {} of {}; run it with -P for whole values", names,
                                                       cells_[id_field]));
    if (!is_step) return;
    const auto is_lost = [&](Field field) { return std::count(cut_fields_.begin(), cut_fields_.end(), field) > 0; };
    lacks_step_usage_ |= is_lost(Field::tres_usage_in_tot);
    if (cells_[Field::tres_usage_in_tot].empty() && (cells_[Field::max_rss].empty() || is_lost(Field::ntasks))) {
        jobs_.lose_step();
    }
}

// MaxRSS stands in for a step's lost memory figure, but nothing does for these.
Job& TableScanner::without_partial_sums(Job& job) {
    if (!std::exchange(lacks_step_usage_, false)) return job;
    job.accounted.step_cpu_ms = job.accounted.gpu_memory_bytes = job.accounted.gpu_peak_ppm = std::nullopt;
    // With a TotalCPU of 0, the steps' CPU time would have been the only one.
    if (job.accounted.cpu_ms == 0) job.accounted.cpu_ms.reset();
    return job;
}

}  // namespace

std::optional<Layout> recognize_table(const File& /*file*/, std::string_view start, const LayoutHint& hint) {
    std::optional<Table> table;
    const auto offset =
        find_below_title(start, hint, [&](auto text) { return (table = parse_headings(text)).has_value(); });
    if (!offset || !table) return std::nullopt;
    table->layout.data_offset = *offset;
    // Rows above the headings, as after `sacct -n`, are no title, and must be counted.
    const std::size_t row_bytes = std::accumulate(table->widths.begin(), table->widths.end(), table->widths.size());
    for (std::string_view above = start.substr(0, *offset); !above.empty();) {
        const std::string_view line = without_bom(take_line(above));
        if (line.size() == table->indent + row_bytes && contains(line, "  ")) table->layout.data_offset = 0;
    }
    std::string_view below = start.substr(*offset);
    take_line(below);
    take_line(below);
    if (trim(below).empty() && !find_sacct_error(start.substr(0, *offset)).empty()) table->layout.data_offset = 0;
    return table->layout;
}

ScanResult scan_table(const ScanSource& source, ByteRange /*range*/, const Tick& tick, const TakeJob& take) {
    return TableScanner{source, tick, take}.run();
}

}  // namespace sluice
