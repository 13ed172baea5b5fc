// What a TextScanner does with the lines that are not one whole record: text that goes on over a line break, repeated
// headers, damage, and a last line that may be cut off.
#include <algorithm>

#include "accounting/text/scanner_state.hpp"
#include "accounting/text/stray_lines.hpp"
#include "base/error.hpp"
#include "base/line_blocks.hpp"

namespace sluice {
namespace {

// sbatch refuses a longer one.
constexpr std::size_t max_job_name_bytes = 1024;
constexpr std::size_t max_job_name_lines = 20;
constexpr std::size_t max_text_lines = 200;
constexpr std::size_t max_rejoined_bytes = std::size_t{64} << 10;

// Whether more bytes could have made a larger figure of it. A unit, a lone 0 and a whole duration each end one.
bool may_be_cut(Field field, std::string_view text) {
    if (text.empty() || !is_digit(text.back())) return false;
    if (field == Field::max_rss || field == Field::tres_usage_in_tot) return text != "0" && !text.ends_with("=0");
    if (field != Field::total_cpu && field != Field::user_cpu && field != Field::system_cpu) return false;
    const bool has_hours = std::count(text.begin(), text.end(), ':') == 2 && text.end()[-3] == ':';
    return !has_hours && !contains(text, ".");
}

}  // namespace

// Sets `cells_` and `fit_`, and gives the id if the record shows one.
std::optional<JobId> TextScanner::align(std::string_view record) {
    is_cut_ = false;
    record = without_bom(record);
    fit_ = aligner_.align(record, cells_);
    if (fit_ == Aligner::Match::whole) {
        if (const auto id = jobs_.id_in(cells_)) return id;
        fit_ = Aligner::Match::none;
    }
    return parse_job_id(aligner_.leading_id(record));
}

bool TextScanner::accept_aligned(const JobId& id, std::string_view record) {
    if (!jobs_.try_add(cells_, id, record_offset_)) return false;
    note_record(id, record);
    if (hides_fitting_header(record)) note_header_at(record_offset_);
    if (ends_in_text_ && aligner_.hides_record(cells_[specs_.back().field]))
        jobs_.reject(record_offset_, "a second record stands on this line; a newline is missing");
    return true;
}

// Takes a line that shows a job id, but is not a good record as it stands.
void TextScanner::start_bad_record(std::string_view line, const JobId& id) {
    if (!id.is_step) jobs_.finish_job();
    last_record_ = {};
    if ((is_cut_ || fit_ != Aligner::Match::ambiguous) && aligner_.is_unfinished(line)) {
        unfinished_ = line;
        open_ = Open::nothing;
    } else {
        reject(line, record_offset_);
    }
}

// Takes a line that shows no job id.
void TextScanner::go_on(std::string_view line) {
    if (const HeaderKind header = kind_of_header(line); header != HeaderKind::none) {
        if (header == HeaderKind::other) note_header_at(line_offset_);
        reject_unfinished();
        open_ = Open::nothing;
        last_record_ = {};
    } else if (!unfinished_.empty()) {
        extend_unfinished(line);
    } else if (cutter_.is_empty_row(line) || line == "```") {  // the end of a dump that was pasted as Markdown
        ++blank_lines_;
    } else if (follows_hidden_header(line)) {
        note_header_at(record_offset_);
    } else if (aligner_.is_unfinished(line)) {
        record_offset_ = line_offset_;
        unfinished_ = line;
        open_ = Open::nothing;
        last_record_ = {};
    } else if (!extend_last_text(line) && !rejoin(line)) {
        reject(line, line_offset_);
    }
}

void TextScanner::extend_unfinished(std::string_view line) {
    unfinished_.append("\n").append(line);
    const bool has_delimiter = contains(line, source_.layout.delimiter);
    if (has_delimiter) {
        const std::optional<JobId> id = align(unfinished_);
        if (id && fit_ == Aligner::Match::whole && accept_aligned(*id, unfinished_)) {
            keep_last_record();
            unfinished_.clear();
            return;
        }
    }
    if (unfinished_.size() >= max_line_bytes || (has_delimiter && !aligner_.is_unfinished(unfinished_))) {
        reject_unfinished();
    }
}

bool TextScanner::extend_last_text(std::string_view line) {
    if (open_ == Open::nothing || !may_be_text(line)) return false;
    const bool is_name = specs_.back().field == Field::job_name;
    if (++text_lines_ > (is_name ? max_job_name_lines : max_text_lines)) return false;
    Job* const job = jobs_.open_job();
    if (job && open_ == Open::job && is_name) {
        if (job->name.size() + blank_lines_ + line.size() >= max_job_name_bytes) return false;
        job->name = longer_name_.assign(job->name).append(blank_lines_ + 1, '\n').append(line);
        jobs_.keep_text();
    }
    blank_lines_ = 0;
    ++continued_lines_;
    return true;
}

// Under JobName|User, the name "a|b\nc" makes a line that is whole but blames b. The line after it puts that right.
bool TextScanner::rejoin(std::string_view line) {
    if (last_record_.empty() || last_record_.size() > max_rejoined_bytes || !may_be_text(line)) return false;
    keep_last_record();
    if (aligner_.is_surely_whole(last_record_)) return false;
    last_record_ = last_record_text_.append(std::exchange(blank_lines_, 0) + 1, '\n').append(line);
    const std::optional<JobId> id = align(last_record_);
    if (!id || fit_ != Aligner::Match::whole) return false;
    jobs_.take_back(cells_, *id);
    ++continued_lines_;
    return accept_aligned(*id, last_record_);
}

void TextScanner::keep_last_record() {
    last_record_ = last_record_text_.assign(last_record_);
}

// With half of a record's delimiters, a line is more likely a damaged record than a line of someone's text.
bool TextScanner::may_be_text(std::string_view line) const {
    // All that is left of a cut record may be the start of its id.
    if (!line.empty() && is_digit(line[0]) && ends_in_other_header(line, source_.layout)) return false;
    return 2 * cutter_.count_delimiters(line) < specs_.size() && !line.starts_with("sacct: ") &&
           !looks_like_any_record(line);
}

HeaderKind TextScanner::kind_of_header(std::string_view line) const {
    const Layout& layout = source_.layout;
    // Under a delimiter that no one types, a line in free text can only be a header if that delimiter cuts it.
    if (layout.has_secret_delimiter() && (ends_in_text_ || !unfinished_.empty())) {
        const std::optional<Layout> header = parse_header(line, layout.delimiter);
        if (!header || header->delimiter != layout.delimiter) return HeaderKind::none;
    }
    return header_kind(line, layout);
}

// Of a bad record. A dump that is appended to one that was cut off has its header in such a record.
bool TextScanner::hides_header(std::string_view record) const {
    const Layout& layout = source_.layout;
    if (!mentions_job_id(record)) return false;
    if (layout.has_secret_delimiter() && ends_in_text_ && !contains(record, layout.delimiter)) return false;
    for (std::string_view rest = record; !rest.empty();) {
        const std::string_view header = trailing_header(take_line(rest));
        if (header.empty() || header_kind(header, layout) != HeaderKind::other) continue;
        if (!layout.has_secret_delimiter()) return true;
        // What is followed by the rest of its record is a user's text.
        const std::optional<Layout> other = parse_header(header, layout.delimiter);
        if (other && other->delimiter == layout.delimiter) return true;
        if (!contains({header.data(), record.data() + record.size()}, layout.delimiter)) return true;
    }
    return false;
}

// Of a good record. The records below such a header could pass for records of this layout.
bool TextScanner::hides_fitting_header(std::string_view record) const {
    if (!mentions_job_id(record)) return false;
    const Layout& layout = source_.layout;
    const std::string_view text = trailing_header(take_line(record));
    const std::optional<Layout> header = parse_header(text, layout.delimiter);
    return header && header->delimiter == layout.delimiter && header->columns.size() >= specs_.size() &&
           header_kind(text, layout) == HeaderKind::other;
}

// True if the last record ends in a header, and `line` has that header's columns.
bool TextScanner::follows_hidden_header(std::string_view line) const {
    const Layout& layout = source_.layout;
    if (text_lines_ > 0 || !ends_in_other_header(last_record_, layout)) return false;
    const std::string_view text = trailing_header(last_record_);
    // No user can write past a record's last secret delimiter.
    if (layout.has_secret_delimiter() && (ends_in_text_ || contains(text, layout.delimiter))) return false;
    const std::optional<Layout> header = parse_header(text, layout.delimiter);
    if (!header || header->delimiter.starts_with(' ')) return trim(line).starts_with("--");
    std::vector<std::string_view> cells;
    split(line, header->delimiter, cells);
    return cells.size() >= header->columns.size();
}

// Of a record that was just aligned.
std::string TextScanner::why_bad(std::string_view record, const std::optional<JobId>& id) {
    if (id && fit_ == Aligner::Match::whole) {
        if (auto problem = jobs_.problem(cells_, *id)) return std::move(*problem);
    }
    if (fit_ == Aligner::Match::ambiguous) {
        return "a value holds the delimiter, and the fields fit the columns in more than one way; save the dump with a "
               "--delimiter that no value holds";
    }
    if (find_sacct_error(record).data() == record.data())
        return fmt::format("sacct failed with {}; save the dump again, or move it away", excerpt(record));
    if (!contains(record, source_.layout.delimiter) && looks_like_any_record(record)) {
        return fmt::format("{} looks like a record with another delimiter; move such lines to a file of their own",
                           excerpt(record));
    }
    const std::int64_t more_lines = std::ranges::count(record, '\n');
    return aligner_.misfit(record) +
           (more_lines == 0 ? "" : fmt::format("; this also skips the {} below it", count_of(more_lines, "line")));
}

void TextScanner::reject(std::string_view record, std::uint64_t offset) {
    if (hides_header(record)) note_header_at(offset);
    const std::optional<JobId> id = align(record);
    jobs_.reject(offset, why_bad(record, id));
    if (id && jobs_.is_step_of_open_job(*id)) jobs_.lose_step();
    open_ = Open::nothing;
}

void TextScanner::reject_unfinished() {
    if (unfinished_.empty()) return;
    reject(std::string_view{unfinished_}.substr(0, unfinished_.find_last_not_of('\n') + 1), record_offset_);
    unfinished_.clear();
    last_record_ = {};
}

// A file that does not end its last line may have been cut off there, in the middle of a figure or of a job's steps.
void TextScanner::doubt_unfinished_file(bool is_last_line_bad) {
    if (!jobs_.open_job()) return;
    const Field last = specs_.back().field;
    if (is_last_line_bad || !unfinished_.empty()) return jobs_.lose_step();
    if (!is_cut_ && fit_ != Aligner::Match::whole) return jobs_.doubt_last_value(record_offset_, last);
    const std::string_view value = is_cut_ ? cutter_.cells()[last] : cells_[last];
    if (!may_be_cut(last, value)) {
        if (value.empty() || !is_figure_of_use(last)) jobs_.doubt_last_value(record_offset_, last);
        return;
    }
    jobs_.lose_step();
    // A job's own line is warned of only if no whole record replaces it.
    if (jobs_.open_job()->offset == record_offset_) return jobs_.doubt_last_value(record_offset_, last);
    jobs_.note_incomplete(record_offset_,
                          fmt::format("the last line has no line end, so its {} may be cut off", name_of(last)));
}

}  // namespace sluice
