#include "base/byte_stream.hpp"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <utility>
#include <vector>

#include "base/archive_reader.hpp"
#include "base/error.hpp"
#include "base/line_ends.hpp"
#include "base/read_ahead.hpp"
#include "base/text.hpp"
#include "base/utf16.hpp"

namespace sluice {
namespace {

using namespace std::string_view_literals;

// A smaller file is done before a thread would have helped.
constexpr std::uint64_t least_bytes_ahead = 64 << 10;

constexpr std::uint64_t always_unpacked_bytes = std::uint64_t{256} << 20;
constexpr std::uint64_t max_unpack_ratio = 1000;

thread_local bool decompresses_ahead = false;

enum class Coding : std::uint8_t { plain, utf16, cr_lines, gzip, zstd, xz, bzip2 };

Coding coding_of(const File& file) {
    std::array<char, line_end_probe_bytes> bytes{};
    const std::string_view start{bytes.data(), file.read_at(0, bytes)};
    if (start.starts_with("\x1F\x8B")) return Coding::gzip;
    // pzstd opens with a skippable frame.
    if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("P*M\x18")) return Coding::zstd;
    if (start.starts_with("\xFD\x37zXZ")) return Coding::xz;
    if (start.size() > 3 && start.starts_with("BZh") && is_digit(start[3])) return Coding::bzip2;
    return has_utf16_mark(start) ? Coding::utf16 : ends_lines_with_cr(start) ? Coding::cr_lines : Coding::plain;
}

class PlainStream final : public ByteStream {
public:
    PlainStream(const File& file, std::uint64_t offset) : file_{file}, position_{offset} {}

    std::size_t read(std::span<char> buffer) override {
        const std::size_t count = file_.read_at(position_, buffer);
        position_ += count;
        return count;
    }

    std::uint64_t file_position() const override { return position_; }

private:
    const File& file_;
    std::uint64_t position_;
};

// The loop that gzip and zstd share. Several members or frames read as one stream. These two do not go through
// libarchive, because on a dump ISA-L is twice as quick as libarchive 3.6, and libzstd alone about 15% quicker.
class CompressedStream : public ByteStream {
public:
    explicit CompressedStream(const File& file) : file_{file}, source_{file, 0}, storage_(1 << 17) {}

    std::size_t read(std::span<char> buffer) final {
        for (;;) {
            if (input_.empty()) input_ = {storage_.data(), source_.read(storage_)};
            const bool at_end = input_.empty();
            if (at_end && between_members()) return 0;
            if (const std::size_t count = decode(input_, buffer)) return count;
            if (at_end && !between_members()) damaged("it ends too early");
        }
    }

    std::uint64_t file_position() const final { return source_.file_position(); }

protected:
    // Consumes from `input` and returns the number of bytes written.
    virtual std::size_t decode(std::span<char>& input, std::span<char> output) = 0;
    virtual bool between_members() const = 0;

    [[noreturn]] void damaged(std::string_view reason) const {
        fail("{} is damaged near byte {}: {}; copy or write it again", file_.name(), file_position() - input_.size(),
             reason);
    }

private:
    const File& file_;
    PlainStream source_;
    std::vector<char> storage_;
    std::span<char> input_;
};

class GzipStream final : public CompressedStream {
public:
    explicit GzipStream(const File& file) : CompressedStream{file} { start_member(); }

private:
    void start_member() {
        isal_inflate_init(&state_);
        isal_gzip_header_init(&header_);
        in_header_ = true;
    }

    std::size_t decode(std::span<char>& input, std::span<char> output) override {
        if (between_members()) start_member();
        state_.next_in = reinterpret_cast<std::uint8_t*>(input.data());
        state_.avail_in = static_cast<std::uint32_t>(input.size());
        state_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
        state_.avail_out = static_cast<std::uint32_t>(output.size());
        if (in_header_) {
            // Read apart from the data, because isal_inflate forgets a header that is cut between two calls.
            const int status = isal_read_gzip_header(&state_, &header_);
            if (status != ISAL_DECOMP_OK && status != ISAL_END_INPUT) damaged("no gzip header");
            in_header_ = status == ISAL_END_INPUT;
            state_.crc_flag = in_header_ ? ISAL_DEFLATE : ISAL_GZIP_NO_HDR_VER;
        } else if (isal_inflate(&state_) != ISAL_DECOMP_OK) {
            damaged("bad gzip data or checksum");
        }
        input = input.last(state_.avail_in);
        return output.size() - state_.avail_out;
    }

    bool between_members() const override { return state_.block_state == ISAL_BLOCK_FINISH; }

    inflate_state state_{};
    isal_gzip_header header_{};
    bool in_header_ = true;
};

class ZstdStream final : public CompressedStream {
public:
    using CompressedStream::CompressedStream;

private:
    std::size_t decode(std::span<char>& input, std::span<char> output) override {
        ZSTD_inBuffer in{input.data(), input.size(), 0};
        ZSTD_outBuffer out{output.data(), output.size(), 0};
        missing_ = ZSTD_decompressStream(context_.get(), &out, &in);
        if (ZSTD_isError(missing_)) damaged(ZSTD_getErrorName(missing_));
        input = input.subspan(in.pos);
        return out.pos;
    }

    bool between_members() const override { return missing_ == 0; }

    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
    std::size_t missing_ = 1;
};

class LimitedStream final : public ByteStream {
public:
    LimitedStream(std::unique_ptr<ByteStream> source, const File& file)
        : source_{std::move(source)}, allowance_{file} {}

    std::size_t read(std::span<char> buffer) override {
        const std::size_t count = source_->read(buffer);
        allowance_.spend(count);
        return count;
    }

    std::uint64_t file_position() const override { return source_->file_position(); }

private:
    std::unique_ptr<ByteStream> source_;
    UnpackAllowance allowance_;
};

std::unique_ptr<ByteStream> decompressor(const File& file, Coding coding) {
    if (coding == Coding::utf16 || coding == Coding::cr_lines) return std::make_unique<PlainStream>(file, 0);
    if (coding == Coding::gzip) return std::make_unique<GzipStream>(file);
    if (coding == Coding::zstd) return std::make_unique<ZstdStream>(file);
    using Format = ArchiveReader::Format;
    auto reader = std::make_unique<ArchiveReader>(file, coding == Coding::xz ? Format::xz : Format::bzip2);
    reader->next();
    return reader;
}

}  // namespace

UnpackAllowance::UnpackAllowance(const File& file)
    : name_{file.name()}, left_bytes_{std::max(always_unpacked_bytes, file.size() * max_unpack_ratio)} {}

void UnpackAllowance::require(std::uint64_t bytes) const {
    if (bytes <= left_bytes_) return;
    fail(
        "{} unpacks to more than {} MiB and {} times its own size, which is the limit; if it does hold records, unpack "
        "it first",
        name_, always_unpacked_bytes >> 20, max_unpack_ratio);
}

void UnpackAllowance::spend(std::uint64_t bytes) {
    require(bytes);
    left_bytes_ -= bytes;
}

bool is_plain(const File& file) {
    return coding_of(file) == Coding::plain;
}

std::unique_ptr<ByteStream> open_stream(const File& file, std::uint64_t offset) {
    const Coding coding = coding_of(file);
    if (coding == Coding::plain) return std::make_unique<PlainStream>(file, offset);
    assert(offset == 0);
    auto stream =
        with_line_feeds(as_utf8(std::make_unique<LimitedStream>(decompressor(file, coding), file), file.name()));
    if (decompresses_ahead && file.size() >= least_bytes_ahead) return read_ahead(std::move(stream));
    return stream;
}

DecompressAhead::DecompressAhead(bool is_on) : was_on_{std::exchange(decompresses_ahead, is_on)} {}

DecompressAhead::~DecompressAhead() {
    decompresses_ahead = was_on_;
}

std::string read_start(const File& file, std::size_t bytes) {
    const DecompressAhead only_the_start{false};
    const auto stream = open_stream(file);
    std::string head(bytes, '\0');
    std::size_t size = 0;
    while (size < bytes) {
        const std::size_t count = stream->read(std::span{head}.subspan(size));
        if (count == 0) break;
        size += count;
    }
    head.resize(size);
    return head;
}

void require_text(std::string_view file, std::string_view start) {
    if (contains(start.substr(0, 64), "\0"sv))
        fail("{} is binary, or text in an encoding that it does not name; save it as UTF-8 text", file);
    if (!contains(start, "\n") && contains(trim(start), "\r"))
        fail("{} ends its lines with CR alone; save it with LF or CRLF line ends", file);
}

std::string_view whole_lines(const File& file, std::string_view start, std::size_t bytes) {
    require_text(file.name(), start);
    const std::size_t last_newline = start.rfind('\n');
    return start.size() == bytes && last_newline != std::string::npos ? start.substr(0, last_newline + 1) : start;
}

std::string read_head(const File& file, std::size_t bytes) {
    return std::string{whole_lines(file, read_start(file, bytes), bytes)};
}

}  // namespace sluice
