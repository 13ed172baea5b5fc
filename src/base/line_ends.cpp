#include "base/line_ends.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "base/text.hpp"

namespace sluice {
namespace {

class LineFeedStream final : public ByteStream {
public:
    explicit LineFeedStream(std::unique_ptr<ByteStream> source) : source_{std::move(source)} {}

    std::size_t read(std::span<char> buffer) override {
        if (!std::exchange(has_probed_, true)) probe();
        std::size_t count = start_.copy(buffer.data(), buffer.size());
        start_.erase(0, count);
        if (count == 0) count = source_->read(buffer);
        if (replaces_) std::ranges::replace(buffer.first(count), '\r', '\n');
        return count;
    }

    std::uint64_t file_position() const override { return source_->file_position(); }

private:
    void probe() {
        start_.resize(line_end_probe_bytes);
        std::size_t filled = 0;
        for (std::size_t count = 1; count > 0 && filled < start_.size(); filled += count)
            count = source_->read(std::span{start_}.subspan(filled));
        start_.resize(filled);
        replaces_ = ends_lines_with_cr(start_);
    }

    std::unique_ptr<ByteStream> source_;
    std::string start_;  // read, but not yet given
    bool has_probed_ = false;
    bool replaces_ = false;
};

}  // namespace

bool ends_lines_with_cr(std::string_view start) {
    return !contains(start, "\n") && contains(trim(start), "\r") && start.find('\0') == std::string_view::npos;
}

std::unique_ptr<ByteStream> with_line_feeds(std::unique_ptr<ByteStream> source) {
    return std::make_unique<LineFeedStream>(std::move(source));
}

}  // namespace sluice
