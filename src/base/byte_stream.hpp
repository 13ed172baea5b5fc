// A file's content, decompressed if it is gzip, zstd, xz or bzip2, and as UTF-8 if it is UTF-16 with its mark.
// Lines that end in CR alone get LF. Damage or an early end is an Error, never a short read.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/file.hpp"

namespace sluice {

class ByteStream {
public:
    virtual ~ByteStream() = default;
    // Reads at least one byte, or returns 0 at the end.
    virtual std::size_t read(std::span<char> buffer) = 0;
    // How far into the file itself the stream has read.
    virtual std::uint64_t file_position() const = 0;
};

// How much a compressed file or an archive may still unpack to. To ask for more is an Error that states the limit.
class UnpackAllowance {
public:
    explicit UnpackAllowance(const File& file);
    void require(std::uint64_t bytes) const;
    void spend(std::uint64_t bytes);

private:
    std::string name_;
    std::uint64_t left_bytes_;
};

// True if the file's bytes are its content. Judged by those, not by the name.
bool is_plain(const File& file);

// `file` must outlive the stream. Only a plain file can be opened past its start.
std::unique_ptr<ByteStream> open_stream(const File& file, std::uint64_t offset = 0);

// Says, while it lives, whether the large compressed files that this thread opens with `open_stream` decompress on a
// thread of their own. Without one they do not.
class DecompressAhead {
public:
    explicit DecompressAhead(bool is_on);
    DecompressAhead(const DecompressAhead&) = delete;
    DecompressAhead& operator=(const DecompressAhead&) = delete;
    ~DecompressAhead();

private:
    bool was_on_;
};

// The first `bytes` of content, or all of it, text or not.
std::string read_start(const File& file, std::size_t bytes);

// An Error unless this is the start of UTF-8 text with LF or CRLF line ends.
void require_text(std::string_view file, std::string_view start);

// What `read_head` makes of that start.
std::string_view whole_lines(const File& file, std::string_view start, std::size_t bytes);

// The whole lines among the first `bytes` of content, or the start of a longer line.
// Refuses content that is not text with LF or CRLF line ends.
std::string read_head(const File& file, std::size_t bytes);

}  // namespace sluice
