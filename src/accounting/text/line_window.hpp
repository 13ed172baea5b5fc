// A text file as records of one line, which a reader may extend by the lines that follow, and give back.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/line_blocks.hpp"

namespace sluice {

class LineWindow {
public:
    // The first record begins at `offset`, which is the start of a line.
    LineWindow(const File& file, std::uint64_t offset, const Tick& tick);

    // Goes on to the line after the record. False at the end of the file.
    bool next();
    // Adds a line to the record. False at the end of the file, and once the record has `max_line_bytes`.
    bool extend();
    // Makes the record its first line again.
    void shrink();

    // Lines are joined by LF, whatever the file has. Both last until the record changes.
    std::string_view record() const { return record_; }
    std::string_view last_line() const { return record().substr(last_line_); }

    // The record as the file has it, with its line end.
    std::string_view whole_text() const { return std::string_view{text_}.substr(begin_, end_ - begin_); }

    // The record ends a file that has no newline after it.
    bool lacks_newline() const { return blocks_.lacks_last_newline() && end_ == text_.size(); }

    std::uint64_t offset() const { return text_offset_ + begin_; }

private:
    bool append_line();

    std::uint64_t text_offset_;
    LineBlocks blocks_;
    std::uint64_t skip_;
    std::string text_;  // the file from `text_offset_` on, as far as it was read
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
    std::string record_;
    std::size_t last_line_ = 0;
};

}  // namespace sluice
