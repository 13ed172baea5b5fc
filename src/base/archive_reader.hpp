// All of libarchive: the members of a tar or zip file, and the content of an xz or bzip2 file, read once from start to
// end. It writes no file. Damage, an early end and a password are each an Error that names the file and the member.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/byte_stream.hpp"

struct archive;

namespace sluice {

class ArchiveReader final : public ByteStream {
public:
    // A tar file may be compressed. An xz or bzip2 file has one member, or none if it is empty.
    enum class Format : std::uint8_t { tar, zip, xz, bzip2 };

    struct Entry {
        enum class Kind : std::uint8_t { file, folder, link, other };

        std::string path;
        Kind kind = Kind::file;
        std::uint64_t size = 0;                    // as the archive claims
        std::optional<std::uint64_t> offset = {};  // in the file, if the member lies there just as it reads
    };

    // `file` must outlive the reader.
    ArchiveReader(const File& file, Format format, Tick tick = {});

    // Nothing after the last member.
    std::optional<Entry> next();
    // The content of the member that `next` gave last.
    std::size_t read(std::span<char> buffer) override;
    std::uint64_t file_position() const override { return stream_ ? stream_->file_position() : position_; }

private:
    struct Callbacks;

    bool is_archive() const { return format_ == Format::tar || format_ == Format::zip; }
    void open();
    void check_end() const;
    [[noreturn]] void fail_with_cause() const;

    const File& file_;
    Format format_;
    Tick tick_;
    std::uint64_t size_;
    std::unique_ptr<ByteStream> stream_;  // of a compressed tar file; any other is read at `position_`
    std::uint64_t position_ = 0;
    std::vector<char> buffer_;
    std::exception_ptr failure_;  // of a callback, which must not throw through C
    std::string member_;          // while one is being read
    std::string last_member_;
    bool has_ended_ = false;
    std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace sluice
