#include "accounting/text/text_scanner.hpp"

#include <algorithm>

#include "accounting/text/scanner_state.hpp"
#include "base/line_blocks.hpp"

namespace sluice {

TextScanner::TextScanner(const ScanSource& source, ByteRange range, const TakeJob& take)
    : source_{source},
      range_{range},
      specs_{source.layout.specs()},
      ends_in_text_{specs_.back().content == Content::text},
      cutter_{source.layout},
      aligner_{source.layout},
      guard_{ForgeryGuard::is_needed_for(source) ? std::make_unique<ForgeryGuard>(take) : nullptr},
      jobs_{source, guard_ ? TakeJob{[this](Job& job) { guard_->hold(job); }} : take} {}

ScanResult TextScanner::run(const Tick& tick) {
    const std::uint64_t data_offset = source_.layout.data_offset;
    owning_ = range_.begin == 0;
    if (owning_) owned_.begin = 0;
    // From the byte before, so that the first line is known to be a remnant even if it is empty.
    const std::uint64_t first = range_.begin - (guard_ ? std::min(range_.begin, ForgeryGuard::reach_bytes) : 0);
    bool skip_remnant = first > data_offset;
    // Only the first part of a file is ever read in ranges.
    const std::uint64_t part_offset = source_.layout.begin_offset;
    const bool skips_to_part = part_offset > 0 && is_plain(source_.file);
    LineBlocks blocks{source_.file, skips_to_part ? part_offset : first == 0 ? 0 : first - 1, tick};
    for (std::string_view block = blocks.next(); !block.empty(); block = blocks.next()) {
        const std::uint64_t offset = blocks.offset_of(block.data());
        if (offset < data_offset) block.remove_prefix(std::min<std::uint64_t>(block.size(), data_offset - offset));
        if (std::exchange(skip_remnant, false)) take_line(block);
        const std::int64_t rejected = jobs_.rejected_count();
        const bool goes_on = read_block(block, blocks.offset_of(block.data()));
        if (guard_) guard_->keep_text();
        source_.before_text_goes();
        if (!goes_on) break;
        if (blocks.lacks_last_newline()) doubt_unfinished_file(jobs_.rejected_count() > rejected);
        jobs_.keep_text();
        keep_last_record();
    }
    reject_unfinished();
    ScanResult result = jobs_.finish();
    if (guard_) guard_->release_all();
    source_.before_text_goes();
    result.owned = owned_;
    result.other_header_offset = other_header_offset_;
    result.continued_lines = continued_lines_;
    return result;
}

// Gives the id if the line shows one.
[[gnu::always_inline]] inline std::optional<JobId> TextScanner::identify(const LineCutter::Line& line) {
    is_cut_ = true;
    std::optional<JobId> id = line.is_cut ? jobs_.id_in(cutter_.cells()) : std::nullopt;
    if (!id) id = align(line.text);
    return id;
}

[[gnu::always_inline]] inline void TextScanner::start_record(const LineCutter::Line& line, const JobId& id) {
    if (!unfinished_.empty()) {
        // Explaining that record takes the aligner, which may be holding this one's cells.
        const bool was_cut = is_cut_;
        reject_unfinished();
        if (!was_cut) align(line.text);
        is_cut_ = was_cut;
    }
    record_offset_ = line_offset_;
    if (is_cut_ && jobs_.try_add(cutter_.cells(), id, record_offset_)) return note_record(id, line.text);
    if (is_cut_ || fit_ != Aligner::Match::whole || !accept_aligned(id, line.text)) start_bad_record(line.text, id);
}

// False once the next range's first job is reached and the guard has seen enough of what follows, or at a header with
// other columns.
bool TextScanner::read_block(std::string_view block, std::uint64_t offset) {
    for (std::string_view rest = block; !rest.empty();) {
        line_offset_ = offset + (block.size() - rest.size());
        const LineCutter::Line line = cutter_.take_line(rest);
        const std::optional<JobId> id = identify(line);
        if (id && !id->is_step && line_offset_ >= range_.begin && owned_.end == end_of_file) {
            if (!std::exchange(owning_, true)) owned_.begin = line_offset_;
            if (line_offset_ >= range_.end) {
                owned_.end = line_offset_;
                reject_unfinished();
                jobs_.finish_job();
                owning_ = false;
            }
        }
        if (owned_.end != end_of_file && (!guard_ || line_offset_ > owned_.end + ForgeryGuard::reach_bytes))
            return false;
        if (guard_ && id) guard_->see(*id, line_offset_);
        if (!owning_) continue;
        if (id) {
            start_record(line, *id);
        } else {
            go_on(line.text);
            if (other_header_offset_ != end_of_file) return false;
        }
    }
    return true;
}

ScanResult scan_text(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take) {
    return TextScanner{source, range, take}.run(tick);
}

}  // namespace sluice
