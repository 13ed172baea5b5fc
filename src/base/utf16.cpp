#include "base/utf16.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/error.hpp"

namespace sluice {
namespace {

class Utf16Decoder {
public:
    explicit Utf16Decoder(std::string name) : name_{std::move(name)}, handle_{::iconv_open("UTF-8", "UTF-16")} {
        if (reinterpret_cast<std::intptr_t>(handle_) == -1)
            fail("{} is UTF-16, which this system's iconv cannot read; save it as UTF-8", name_);
    }
    Utf16Decoder(const Utf16Decoder&) = delete;
    Utf16Decoder& operator=(const Utf16Decoder&) = delete;
    ~Utf16Decoder() { ::iconv_close(handle_); }

    // Moves the whole characters of `input` into `output`, whose content they replace.
    void decode(std::string& input, std::string& output, bool is_last) {
        output.resize(input.size() / 2 * 3);
        char* from = input.data();
        char* to = output.data();
        std::size_t unread = input.size();
        std::size_t room = output.size();
        const bool is_broken = ::iconv(handle_, &from, &unread, &to, &room) == SIZE_MAX && errno == EILSEQ;
        offset_ += input.size() - unread;
        if (is_broken || (is_last && unread > 0)) {
            fail("{} is damaged near byte {}: its UTF-16 has half a character; copy or save it again", name_, offset_);
        }
        input.erase(0, input.size() - unread);
        output.resize(output.size() - room);
    }

private:
    std::string name_;
    iconv_t handle_;
    std::uint64_t offset_ = 0;
};

class Utf8Stream final : public ByteStream {
public:
    Utf8Stream(std::unique_ptr<ByteStream> source, std::string name)
        : source_{std::move(source)}, name_{std::move(name)} {}

    std::size_t read(std::span<char> buffer) override {
        if (!std::exchange(has_begun_, true)) look_for_mark();
        for (bool has_more = decoder_.has_value(); has_more && unread_.empty(); unread_ = output_) {
            has_more = read_more(std::size_t{64} << 10);
            decoder_->decode(input_, output_, !has_more);
        }
        if (unread_.empty()) return decoder_ ? 0 : source_->read(buffer);
        const std::size_t count = unread_.copy(buffer.data(), buffer.size());
        unread_.remove_prefix(count);
        return count;
    }

    std::uint64_t file_position() const override { return source_->file_position(); }

private:
    void look_for_mark() {
        while (input_.size() < 2 && read_more(2)) continue;
        if (has_utf16_mark(input_)) {
            decoder_.emplace(name_);
        } else {
            unread_ = input_;
        }
    }

    bool read_more(std::size_t bytes) {
        const std::size_t before = input_.size();
        input_.resize(before + bytes);
        input_.resize(before + source_->read(std::span{input_}.subspan(before)));
        return input_.size() > before;
    }

    std::unique_ptr<ByteStream> source_;
    std::string name_;
    bool has_begun_ = false;
    std::optional<Utf16Decoder> decoder_;
    std::string input_;
    std::string output_;
    std::string_view unread_;
};

}  // namespace

std::unique_ptr<ByteStream> as_utf8(std::unique_ptr<ByteStream> source, const std::string& name) {
    return std::make_unique<Utf8Stream>(std::move(source), name);
}

std::string as_utf8(std::string text, const std::string& name) {
    if (!has_utf16_mark(text)) return text;
    std::string result;
    Utf16Decoder{name}.decode(text, result, true);
    return result;
}

}  // namespace sluice
