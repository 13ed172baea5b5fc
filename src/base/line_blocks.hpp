// A file as blocks of whole lines in one reused buffer, so that memory does not depend on the file's size.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/byte_stream.hpp"
#include "base/file.hpp"

namespace sluice {

constexpr std::size_t max_line_bytes = std::size_t{4} << 20;

class LineBlocks {
public:
    // This many bytes after a block may be read, so that vector loads need no tail loop.
    static constexpr std::size_t padding_bytes = 64;

    LineBlocks(const File& file, std::uint64_t offset, Tick tick);

    // The next block, valid until the next call; empty at the end. It ends in LF even if the file does not.
    // A line of `max_line_bytes` or more is an Error.
    std::string_view next();

    // True while the block is the last line of a file that does not end it.
    bool lacks_last_newline() const { return lacks_last_newline_; }

    // Where a byte of the current block stands in the decompressed content.
    std::uint64_t offset_of(const char* byte) const {
        return offset_ + static_cast<std::uint64_t>(byte - buffer_.data());
    }

private:
    std::size_t capacity() const { return buffer_.size() - padding_bytes; }
    std::size_t fill();

    const File& file_;
    std::unique_ptr<ByteStream> stream_;
    Tick tick_;
    std::vector<char> buffer_;
    std::uint64_t offset_;
    std::size_t filled_ = 0;
    std::size_t given_ = 0;
    bool lacks_last_newline_ = false;
};

}  // namespace sluice
