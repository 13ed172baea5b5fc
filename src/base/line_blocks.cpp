#include "base/line_blocks.hpp"

#include <cstring>

#include "base/error.hpp"

namespace sluice {
namespace {

// Small enough to stay in the L2 cache between the read and the scan.
constexpr std::size_t block_bytes = std::size_t{128} << 10;

}  // namespace

LineBlocks::LineBlocks(const File& file, std::uint64_t offset, Tick tick)
    : file_{file},
      stream_{open_stream(file, offset)},
      tick_{std::move(tick)},
      buffer_(block_bytes + padding_bytes),
      offset_{offset} {}

std::string_view LineBlocks::next() {
    std::memmove(buffer_.data(), buffer_.data() + given_, filled_ - given_);
    filled_ -= given_;
    offset_ += given_;
    for (;;) {
        const std::size_t searched = filled_;
        if (fill() == 0) {
            lacks_last_newline_ = filled_ > 0;
            if (filled_ > 0) buffer_[filled_++] = '\n';
            given_ = filled_;
            break;
        }
        const std::size_t newline = std::string_view{buffer_.data() + searched, filled_ - searched}.rfind('\n');
        if (newline != std::string_view::npos) {
            given_ = searched + newline + 1;
            break;
        }
    }
    return {buffer_.data(), given_};
}

std::size_t LineBlocks::fill() {
    if (filled_ == capacity()) {
        if (capacity() >= max_line_bytes) {
            fail("{}, byte {}: a line is longer than the limit of {} MiB; is this the right file?", file_.name(),
                 offset_, max_line_bytes >> 20);
        }
        buffer_.resize(2 * capacity() + padding_bytes);
    }
    const std::uint64_t before = stream_->file_position();
    const std::size_t count = stream_->read({buffer_.data() + filled_, capacity() - filled_});
    filled_ += count;
    tick_(stream_->file_position() - before);
    return count;
}

}  // namespace sluice
