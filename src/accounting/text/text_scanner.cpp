#include "accounting/text/text_scanner.hpp"

#include <algorithm>
#include <array>

#include "accounting/record_parser.hpp"
#include "accounting/text/aligner.hpp"
#include "accounting/text/forgery_guard.hpp"
#include "accounting/text/line_cutter.hpp"
#include "base/error.hpp"
#include "base/line_blocks.hpp"

namespace sluice {
namespace {

// sbatch refuses a longer one.
constexpr std::size_t max_job_name_bytes = 1024;
constexpr std::size_t max_rejoined_bytes = std::size_t{64} << 10;

// Whether more bytes could have made a larger figure of it. A unit, a lone 0 and a whole duration each end one.
bool may_be_cut(Field field, std::string_view text) {
    if (text.empty() || !is_digit(text.back())) return false;
    if (field == Field::max_rss || field == Field::tres_usage_in_tot) return text != "0" && !text.ends_with("=0");
    if (field != Field::total_cpu && field != Field::user_cpu && field != Field::system_cpu) return false;
    const bool has_hours = std::count(text.begin(), text.end(), ':') == 2 && text.end()[-3] == ':';
    return !has_hours && !contains(text, ".");
}

class Scanner {
public:
    Scanner(const ScanSource& source, ByteRange range, const TakeJob& take)
        : source_{source},
          range_{range},
          take_{take},
          specs_{source.layout.specs()},
          cutter_{source.layout},
          aligner_{source.layout},
          parser_{source.layout.fields(), source.zone},
          may_be_from_spreadsheet_{is_spreadsheet_delimiter(source.layout.delimiter)} {
        if (ForgeryGuard::is_needed_for(source)) guard_.emplace(take);
    }

    ScanResult run(const Tick& tick);

private:
    bool read_block(std::string_view block, std::uint64_t offset);
    std::optional<JobId> identify(std::string_view record, bool already_cut);
    std::optional<JobId> id_in_cells() const;
    void start_record(std::string_view line, const JobId& id);
    bool accept(const JobId& id, std::string_view record);
    bool rejoin(std::string_view line);
    void go_on(std::string_view line);
    void extend_unfinished(std::string_view line);
    bool extend_last_text(std::string_view line);
    bool may_be_text(std::string_view line) const;
    bool is_header(std::string_view line) const;
    void reject(std::string_view record, std::uint64_t offset);
    void reject_unfinished();
    void finish_job();
    void doubt_unfinished_file(bool is_last_line_bad);
    void keep_job_text();
    void keep_last_record();
    bool belongs_to_job(const JobId& id) const;

    const ScanSource& source_;
    ByteRange range_;
    const TakeJob& take_;
    std::vector<FieldSpec> specs_;
    LineCutter cutter_;
    Aligner aligner_;
    RecordParser parser_;
    bool may_be_from_spreadsheet_;
    ScanResult result_;

    std::optional<ForgeryGuard> guard_;
    Cells cells_;
    Aligner::Match fit_ = Aligner::Match::none;
    bool owning_ = false;
    std::uint64_t line_offset_ = 0;
    std::uint64_t record_offset_ = 0;
    std::string unfinished_;  // a record that broke off inside free text

    // What the last record was, if its final column is free text that the next line may continue.
    enum class Open { nothing, job, step } open_ = Open::nothing;
    std::size_t blank_lines_ = 0;
    // In case it only seemed whole. It points into the block until `keep_last_record` is called.
    std::string_view last_record_;
    std::string last_record_text_;
    Accounted before_last_step_;

    bool has_job_ = false;
    Job job_;
    std::array<std::string, 2> job_text_;
    std::size_t job_text_turn_ = 0;
    std::string longer_name_;
};

ScanResult Scanner::run(const Tick& tick) {
    const std::uint64_t data_offset = source_.layout.data_offset;
    owning_ = range_.begin == 0;
    if (owning_) result_.owned.begin = 0;
    // From the byte before, so that the first line is known to be a remnant even if it is empty.
    const std::uint64_t first = range_.begin - (guard_ ? std::min(range_.begin, ForgeryGuard::reach_bytes) : 0);
    bool skip_remnant = first > data_offset;
    LineBlocks blocks{source_.file, first == 0 ? 0 : first - 1, tick};
    for (std::string_view block = blocks.next(); !block.empty(); block = blocks.next()) {
        const std::uint64_t offset = blocks.offset_of(block.data());
        if (offset < data_offset) block.remove_prefix(std::min<std::uint64_t>(block.size(), data_offset - offset));
        if (std::exchange(skip_remnant, false)) take_line(block);
        const std::int64_t rejected = result_.rejected.count();
        const bool goes_on = read_block(block, blocks.offset_of(block.data()));
        if (guard_) guard_->keep_text();
        source_.before_text_goes();
        if (!goes_on) break;
        if (blocks.lacks_last_newline()) doubt_unfinished_file(result_.rejected.count() > rejected);
        keep_job_text();
        keep_last_record();
    }
    reject_unfinished();
    finish_job();
    if (guard_) guard_->release_all();
    source_.before_text_goes();
    return std::move(result_);
}

// A file that does not end its last line may have been cut off there, in the middle of a figure or of a job's steps.
void Scanner::doubt_unfinished_file(bool is_last_line_bad) {
    if (!has_job_) return;
    const Field last = specs_.back().field;
    if (is_last_line_bad || !unfinished_.empty()) {
        job_.accounted.step_lost = true;
    } else if (may_be_cut(last, cells_[last])) {
        job_.accounted.step_lost = true;
        result_.incomplete.add(source_.file.name(), record_offset_,
                               fmt::format("the last line has no line end, so its {} may be cut off", name_of(last)));
    }
}

// False once the next range's first job is reached, and the guard has seen enough of what follows.
bool Scanner::read_block(std::string_view block, std::uint64_t offset) {
    for (std::string_view rest = block; !rest.empty();) {
        line_offset_ = offset + (block.size() - rest.size());
        const LineCutter::Line line = cutter_.take_line(rest, cells_);
        const std::optional<JobId> id = identify(line.text, line.is_cut);
        if (id && !id->is_step && line_offset_ >= range_.begin && result_.owned.end == end_of_file) {
            if (!std::exchange(owning_, true)) result_.owned.begin = line_offset_;
            if (line_offset_ >= range_.end) {
                result_.owned.end = line_offset_;
                reject_unfinished();
                finish_job();
                owning_ = false;
            }
        }
        if (result_.owned.end != end_of_file &&
            (!guard_ || line_offset_ > result_.owned.end + ForgeryGuard::reach_bytes))
            return false;
        if (guard_ && id) guard_->see(*id, line_offset_);
        if (!owning_) continue;
        if (id) {
            start_record(line.text, *id);
        } else {
            go_on(line.text);
        }
    }
    return true;
}

// Sets `cells_` and `fit_`, and gives the id if the record shows one.
inline std::optional<JobId> Scanner::identify(std::string_view record, bool already_cut) {
    cells_.are_in_block = already_cut;
    if (already_cut) {
        fit_ = Aligner::Match::whole;
        if (const auto id = id_in_cells()) return id;
    }
    cells_.are_in_block = false;
    record = without_bom(record);
    fit_ = aligner_.align(record, cells_);
    if (fit_ == Aligner::Match::whole) {
        if (const auto id = id_in_cells()) return id;
        fit_ = Aligner::Match::none;
    }
    return parse_job_id(aligner_.leading_id(record));
}

inline std::optional<JobId> Scanner::id_in_cells() const {
    std::optional<JobId> id = parse_job_id(cells_[aligner_.id_field()]);
    if (may_be_from_spreadsheet_ && id) parser_.restore_step_zero(cells_, *id);
    return id;
}

inline void Scanner::start_record(std::string_view line, const JobId& id) {
    if (!unfinished_.empty()) {
        // Explaining that record takes the aligner, which may be holding this one's cells.
        const Cells cut = cells_;
        reject_unfinished();
        cells_ = cut;
        identify(line, cut.are_in_block);
    }
    if (!id.is_step) finish_job();
    record_offset_ = line_offset_;
    if (fit_ == Aligner::Match::whole && accept(id, line)) return;
    last_record_ = {};
    if (fit_ != Aligner::Match::ambiguous && aligner_.is_unfinished(line)) {
        unfinished_ = line;
        open_ = Open::nothing;
    } else {
        reject(line, record_offset_);
    }
}

bool Scanner::belongs_to_job(const JobId& id) const {
    const std::string_view cluster = cells_[Field::cluster];
    return has_job_ && job_.id.same_job(id) && (cluster.empty() || job_.cluster == cluster);
}

inline bool Scanner::accept(const JobId& id, std::string_view record) {
    if (id.is_step) before_last_step_ = job_.accounted;
    if (!id.is_step) {
        finish_job();
        if (!parser_.read_job(cells_, id, job_)) return false;
        has_job_ = true;
        job_.offset = record_offset_;
        job_.text_lasts = true;
        if (!cells_.are_in_block) keep_job_text();
    } else if (!belongs_to_job(id)) {
        ++result_.stray_steps;
    } else if (parser_.add_step(cells_, job_)) {
        count_step_number(id, job_);
    } else {
        return false;
    }
    last_record_ = record;
    const bool ends_in_text = specs_.back().content == Content::text;
    open_ = !ends_in_text ? Open::nothing : id.is_step ? Open::step : Open::job;
    blank_lines_ = 0;
    if (ends_in_text && !cells_.are_in_block && aligner_.hides_record(cells_[specs_.back().field])) {
        result_.rejected.add(source_.file.name(), record_offset_,
                             "a second record stands on this line; a newline is missing");
    }
    return true;
}

// Takes a line that shows no job id.
void Scanner::go_on(std::string_view line) {
    if (is_header(line)) {
        reject_unfinished();
        open_ = Open::nothing;
        last_record_ = {};
    } else if (!unfinished_.empty()) {
        extend_unfinished(line);
    } else if (cutter_.is_empty_row(line)) {
        ++blank_lines_;
    } else if (aligner_.is_unfinished(line)) {
        record_offset_ = line_offset_;
        unfinished_ = line;
        open_ = Open::nothing;
        last_record_ = {};
    } else if (!extend_last_text(line) && !rejoin(line)) {
        reject(line, line_offset_);
    }
}

void Scanner::extend_unfinished(std::string_view line) {
    unfinished_.append("\n").append(line);
    const bool has_delimiter = contains(line, source_.layout.delimiter);
    if (has_delimiter) {
        const std::optional<JobId> id = identify(unfinished_, false);
        if (id && fit_ == Aligner::Match::whole && accept(*id, unfinished_)) {
            keep_last_record();
            unfinished_.clear();
            return;
        }
    }
    if (unfinished_.size() >= max_line_bytes || (has_delimiter && !aligner_.is_unfinished(unfinished_))) {
        reject_unfinished();
    }
}

bool Scanner::extend_last_text(std::string_view line) {
    if (open_ == Open::nothing || !may_be_text(line)) return false;
    if (open_ == Open::job && specs_.back().field == Field::job_name) {
        if (job_.name.size() + blank_lines_ + line.size() >= max_job_name_bytes) return false;
        longer_name_.assign(job_.name).append(blank_lines_ + 1, '\n').append(line);
        job_.name = longer_name_;
        keep_job_text();
    }
    blank_lines_ = 0;
    ++result_.continued_lines;
    return true;
}

// Under JobName|User, the name "a|b\nc" makes a line that is whole but blames b. The line after it puts that right.
bool Scanner::rejoin(std::string_view line) {
    if (last_record_.empty() || last_record_.size() > max_rejoined_bytes || !may_be_text(line)) return false;
    keep_last_record();
    if (aligner_.is_surely_whole(last_record_)) return false;
    last_record_ = last_record_text_.append(std::exchange(blank_lines_, 0) + 1, '\n').append(line);
    const std::optional<JobId> id = identify(last_record_, false);
    if (!id || fit_ != Aligner::Match::whole) return false;
    if (id->is_step) {
        job_.accounted = before_last_step_;
        result_.stray_steps -= belongs_to_job(*id) ? 0 : 1;
    } else {
        has_job_ = false;
    }
    ++result_.continued_lines;
    return accept(*id, last_record_);
}

void Scanner::keep_last_record() {
    last_record_ = last_record_text_.assign(last_record_);
}

// With half of a record's delimiters, a line is more likely a damaged record than a line of someone's text.
bool Scanner::may_be_text(std::string_view line) const {
    return 2 * cutter_.count_delimiters(line) < specs_.size() && !line.starts_with("sacct: ");
}

bool Scanner::is_header(std::string_view line) const {
    // Under a delimiter that no one types, such a line can only be part of a job's name.
    if (source_.layout.delimiter[0] == '\x1f' && !contains(line, source_.layout.delimiter)) return false;
    return is_repeated_header(line, source_.layout, source_.file, line_offset_);
}

void Scanner::reject(std::string_view record, std::uint64_t offset) {
    const std::optional<JobId> id = identify(record, false);
    const bool is_own_step = id && id->is_step && has_job_ && job_.id.same_job(*id);
    std::string reason = "a value holds the delimiter, and the fields fit the columns in more than one way";
    Job scratch;
    if (fit_ == Aligner::Match::whole &&
        !(id->is_step ? parser_.add_step(cells_, scratch) : parser_.read_job(cells_, *id, scratch))) {
        reason = parser_.problem(cells_);
    } else if (fit_ != Aligner::Match::ambiguous) {
        reason = aligner_.misfit(record);
    }
    result_.rejected.add(source_.file.name(), offset, reason);
    if (is_own_step) job_.accounted.step_lost = true;
    open_ = Open::nothing;
}

void Scanner::reject_unfinished() {
    if (unfinished_.empty()) return;
    reject(std::string_view{unfinished_}.substr(0, unfinished_.find_last_not_of('\n') + 1), record_offset_);
    unfinished_.clear();
    last_record_ = {};
}

inline void Scanner::finish_job() {
    if (!std::exchange(has_job_, false)) return;
    ++result_.jobs;
    if (guard_) return guard_->hold(job_);
    take_(job_);
}

void Scanner::keep_job_text() {
    if (has_job_) job_.move_text_to(job_text_[job_text_turn_ ^= 1]);
}

}  // namespace

ScanResult scan_text(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take) {
    return Scanner{source, range, take}.run(tick);
}

}  // namespace sluice
