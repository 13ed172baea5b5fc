#include "base/archive_reader.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

constexpr std::int64_t tar_block_bytes = 512;

// libarchive gives names in the locale's encoding, and under cron's C locale would drop any that is not ASCII.
class Utf8Locale {
public:
    Utf8Locale() {
        static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        before_ = ::uselocale(utf8);
    }
    Utf8Locale(const Utf8Locale&) = delete;
    Utf8Locale& operator=(const Utf8Locale&) = delete;
    ~Utf8Locale() { ::uselocale(before_); }

private:
    locale_t before_;
};

ArchiveReader::Entry::Kind kind_of_entry(archive_entry* entry) {
    using Kind = ArchiveReader::Entry::Kind;
    const auto type = archive_entry_filetype(entry);
    if (type == AE_IFLNK || archive_entry_hardlink(entry)) return Kind::link;
    if (type == AE_IFDIR) return Kind::folder;
    return type == AE_IFREG ? Kind::file : Kind::other;
}

}  // namespace

struct ArchiveReader::Callbacks {
    static la_ssize_t read(archive* /*handle*/, void* data, const void** bytes) {
        auto& self = *static_cast<ArchiveReader*>(data);
        try {
            const std::uint64_t before = self.file_position();
            const std::size_t count =
                self.stream_ ? self.stream_->read(self.buffer_) : self.file_.read_at(self.position_, self.buffer_);
            self.position_ += count;
            if (self.tick_) self.tick_(self.file_position() - before);
            *bytes = self.buffer_.data();
            return static_cast<la_ssize_t>(count);
        } catch (...) {
            self.failure_ = std::current_exception();
            return ARCHIVE_FATAL;
        }
    }

    static la_int64_t seek(archive* /*handle*/, void* data, la_int64_t offset, int whence) {
        auto& self = *static_cast<ArchiveReader*>(data);
        const std::uint64_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self.position_ : self.size_;
        self.position_ = std::min(from + static_cast<std::uint64_t>(offset), self.size_);
        return static_cast<la_int64_t>(self.position_);
    }

    // Never past the end, so that libarchive notices a member that was cut off.
    static la_int64_t skip(archive* handle, void* data, la_int64_t bytes) {
        const auto before = static_cast<la_int64_t>(static_cast<ArchiveReader*>(data)->position_);
        return seek(handle, data, bytes, SEEK_CUR) - before;
    }
};

ArchiveReader::ArchiveReader(const File& file, Format format, Tick tick)
    : file_{file},
      format_{format},
      tick_{std::move(tick)},
      size_{file.size()},
      buffer_(std::size_t{64} << 10),
      archive_{archive_read_new(), archive_read_free} {
    // libarchive's own gzip filter does not compare the checksum.
    if (format == Format::tar && !is_plain(file)) stream_ = open_stream(file);
    open();
}

void ArchiveReader::open() {
    archive* handle = archive_.get();
    if (format_ == Format::tar) {
        archive_read_support_format_tar(handle);
        // Otherwise all that follows the first of several joined archives, or a block of zeros, would be lost.
        archive_read_set_format_option(handle, "tar", "read_concatenated_archives", "1");
    } else if (format_ == Format::zip) {
        archive_read_support_format_zip_seekable(handle);
        archive_read_set_seek_callback(handle, Callbacks::seek);
    } else {
        // Any other answer means that it would run a program.
        const auto support = format_ == Format::xz ? archive_read_support_filter_xz : archive_read_support_filter_bzip2;
        if (support(handle) != ARCHIVE_OK)
            fail("{} has a compression that this libarchive was built without; decompress it first", file_.name());
        archive_read_support_format_raw(handle);
        archive_read_support_format_empty(handle);
    }
    if (format_ == Format::tar && !stream_) archive_read_set_skip_callback(handle, Callbacks::skip);
    archive_read_set_read_callback(handle, Callbacks::read);
    archive_read_set_callback_data(handle, this);
    if (archive_read_open1(handle) == ARCHIVE_OK) return;
    if (format_ == Format::zip && !failure_)
        fail("{} is damaged: it ends too early, without its list of members; copy or write it again", file_.name());
    fail_with_cause();
}

std::optional<ArchiveReader::Entry> ArchiveReader::next() {
    if (!member_.empty() && archive_read_data_skip(archive_.get()) < ARCHIVE_WARN) fail_with_cause();
    last_member_ = std::exchange(member_, {});
    const Utf8Locale locale;
    archive_entry* header = nullptr;
    const int status = archive_read_next_header(archive_.get(), &header);
    if (status == ARCHIVE_EOF) {
        check_end();
        has_ended_ = true;
        return std::nullopt;
    }
    // A warning is about a name or an attribute.
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail_with_cause();
    const char* path = archive_entry_pathname(header);
    Entry entry{path && *path ? path : fmt::format("member {}", archive_file_count(archive_.get())),
                kind_of_entry(header), static_cast<std::uint64_t>(std::max<la_int64_t>(archive_entry_size(header), 0))};
    while (entry.path.size() > 2 && entry.path.starts_with("./")) entry.path.erase(0, 2);
    if (is_archive()) member_ = entry.path;
    if (archive_entry_is_encrypted(header) != 0)
        fail("{}:{} is encrypted; unpack the archive with its password, and give the folder", file_.name(), member_);
    if (format_ == Format::tar && !stream_ && archive_entry_sparse_count(header) == 0) {
        const auto offset = static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0));
        if (entry.size <= size_ - std::min(offset, size_)) entry.offset = offset;
    }
    return entry;
}

std::size_t ArchiveReader::read(std::span<char> buffer) {
    if (has_ended_) return 0;
    const la_ssize_t count = archive_read_data(archive_.get(), buffer.data(), buffer.size());
    if (count < 0) fail_with_cause();
    if (count == 0 && !is_archive()) check_end();
    return static_cast<std::size_t>(count);
}

// libarchive takes both of these for a proper end.
void ArchiveReader::check_end() const {
    if (failure_) std::rethrow_exception(failure_);
    archive* handle = archive_.get();
    const la_int64_t consumed = archive_filter_bytes(handle, -1);
    if (format_ == Format::tar && consumed - archive_read_header_position(handle) < tar_block_bytes) {
        fail("{} is damaged: it ends too early, after its member {}; copy or write it again", file_.name(),
             last_member_);
    }
    if (!is_archive() && std::cmp_less(consumed, size_))
        fail("{} is damaged near byte {}: the rest is not compressed data; copy or write it again", file_.name(),
             consumed);
}

void ArchiveReader::fail_with_cause() const {
    if (failure_) std::rethrow_exception(failure_);
    const char* said = archive_error_string(archive_.get());
    std::string_view cause = said ? said : "libarchive cannot read it";
    cause = take_line(cause);
    const std::string name = member_.empty() ? file_.name() : file_.name() + ":" + member_;
    if (contains(cause, "Unsupported"))
        fail("{} cannot be unpacked: {}; unpack it first, and give the folder", name, cause);
    const bool is_cut = contains(lower(cause), "truncated") || contains(cause, "No progress");
    fail("{} is damaged{}: {}; copy or write it again", name,
         last_member_.empty() || !member_.empty() ? "" : " after its member " + last_member_,
         is_cut ? "it ends too early" : cause);
}

}  // namespace sluice
