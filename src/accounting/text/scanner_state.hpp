// The state of `scan_text`. text_scanner.cpp takes the lines that are whole records, and irregular_lines.cpp the rest.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "accounting/job_assembler.hpp"
#include "accounting/text/aligner.hpp"
#include "accounting/text/forgery_guard.hpp"
#include "accounting/text/line_cutter.hpp"

namespace sluice {

class TextScanner {
public:
    TextScanner(const ScanSource& source, ByteRange range, const TakeJob& take);

    ScanResult run(const Tick& tick);

private:
    bool read_block(std::string_view block, std::uint64_t offset);
    std::optional<JobId> identify(const LineCutter::Line& line);
    void start_record(const LineCutter::Line& line, const JobId& id);
    void note_record(const JobId& id, std::string_view record) {
        last_record_ = record;
        open_ = !ends_in_text_ ? Open::nothing : id.is_step ? Open::step : Open::job;
        blank_lines_ = text_lines_ = 0;
    }

    std::optional<JobId> align(std::string_view record);
    bool accept_aligned(const JobId& id, std::string_view record);
    void start_bad_record(std::string_view line, const JobId& id);
    void go_on(std::string_view line);
    void extend_unfinished(std::string_view line);
    bool extend_last_text(std::string_view line);
    bool rejoin(std::string_view line);
    void keep_last_record();
    bool may_be_text(std::string_view line) const;
    HeaderKind kind_of_header(std::string_view line) const;
    void note_header_at(std::uint64_t offset) { other_header_offset_ = std::min(other_header_offset_, offset); }
    bool hides_header(std::string_view record) const;
    bool hides_fitting_header(std::string_view record) const;
    bool follows_hidden_header(std::string_view line) const;
    std::string why_bad(std::string_view record, const std::optional<JobId>& id);
    void reject(std::string_view record, std::uint64_t offset);
    void reject_unfinished();
    void doubt_unfinished_file(bool is_last_line_bad);

    const ScanSource& source_;
    ByteRange range_;
    std::vector<FieldSpec> specs_;
    bool ends_in_text_;
    LineCutter cutter_;
    Aligner aligner_;
    std::unique_ptr<ForgeryGuard> guard_;  // null where none is needed
    JobAssembler jobs_;
    ByteRange owned_{end_of_file, end_of_file};
    std::int64_t continued_lines_ = 0;
    std::uint64_t other_header_offset_ = end_of_file;

    // The current record has the cutter's cells, or else these, as far as it fits.
    bool is_cut_ = false;
    Cells cells_;
    Aligner::Match fit_ = Aligner::Match::none;
    bool owning_ = false;
    std::uint64_t line_offset_ = 0;
    std::uint64_t record_offset_ = 0;
    std::string unfinished_;  // a record that broke off inside free text

    // What the last record was, if its final column is free text that the next line may continue.
    enum class Open { nothing, job, step } open_ = Open::nothing;
    std::size_t blank_lines_ = 0;
    std::size_t text_lines_ = 0;  // that have continued it
    // In case it only seemed whole. It points into the block until `keep_last_record` is called.
    std::string_view last_record_;
    std::string last_record_text_;
    std::string longer_name_;
};

}  // namespace sluice
