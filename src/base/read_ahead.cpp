#include "base/read_ahead.hpp"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace sluice {
namespace {

class ReadAhead final : public ByteStream {
public:
    // Takes `source` only once the thread has started.
    explicit ReadAhead(std::unique_ptr<ByteStream>& source)
        : thread_{[this, stream = source.get()](const std::stop_token& stop) { fill_blocks(*stream, stop); }} {
        source_ = std::move(source);
    }

    std::size_t read(std::span<char> buffer) override {
        if (unread_.empty()) take_block();
        const std::size_t count = std::min(buffer.size(), unread_.size());
        std::copy_n(unread_.begin(), count, buffer.begin());
        unread_ = unread_.subspan(count);
        return count;
    }

    std::uint64_t file_position() const override { return position_; }

private:
    // An empty one is the last.
    struct Block {
        std::vector<char> bytes = std::vector<char>(std::size_t{256} << 10);
        std::size_t size = 0;
        std::uint64_t file_position = 0;
        std::exception_ptr failure;
    };

    void fill_blocks(ByteStream& stream, const std::stop_token& stop) {
        for (bool has_more = true; has_more;) {
            std::unique_lock lock{mutex_};
            changed_.wait(lock, stop, [&] { return filled_ - released_ < blocks_.size(); });
            if (stop.stop_requested()) return;
            Block& block = blocks_[filled_ % blocks_.size()];
            lock.unlock();
            block.size = 0;
            try {
                block.size = stream.read(block.bytes);
            } catch (...) {
                block.failure = std::current_exception();
            }
            block.file_position = stream.file_position();
            has_more = block.size > 0;
            lock.lock();
            ++filled_;
            lock.unlock();
            changed_.notify_one();
        }
    }

    void take_block() {
        std::unique_lock lock{mutex_};
        if (holds_bytes_) {
            ++released_;
            changed_.notify_one();
        }
        changed_.wait(lock, [&] { return filled_ > released_; });
        const Block& block = blocks_[released_ % blocks_.size()];
        holds_bytes_ = block.size > 0;
        unread_ = {block.bytes.data(), block.size};
        position_ = block.file_position;
        if (block.failure) std::rethrow_exception(block.failure);
    }

    std::unique_ptr<ByteStream> source_;
    std::array<Block, 8> blocks_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::size_t filled_ = 0;
    std::size_t released_ = 0;

    // The reading side's own.
    bool holds_bytes_ = false;
    std::span<const char> unread_;
    std::uint64_t position_ = 0;

    // Last, so that it ends before what it uses.
    std::jthread thread_;
};

}  // namespace

std::unique_ptr<ByteStream> read_ahead(std::unique_ptr<ByteStream> source) {
    try {
        return std::make_unique<ReadAhead>(source);
    } catch (const std::system_error&) {
        return source;
    }
}

}  // namespace sluice
