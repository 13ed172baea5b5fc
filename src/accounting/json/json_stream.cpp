#include "accounting/json/json_stream.hpp"

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

constexpr std::size_t json_buffer_bytes = std::size_t{256} << 10;

constexpr bool is_space(char c) {
    return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

// What ends a number or a word such as null.
constexpr auto ends_word = [] {
    std::array<bool, 256> table{};
    for (const char c : std::string_view{" \n\t\r\"{}[],:"}) table[static_cast<std::uint8_t>(c)] = true;
    return table;
}();

}  // namespace

JsonStream::JsonStream(const File& file, const Tick& tick)
    : file_{file}, tick_{tick}, stream_{open_stream(file)}, buffer_(json_buffer_bytes) {}

// False at the end of the file.
bool JsonStream::fill() {
    if (at_ < size_) return true;
    const std::uint64_t before = stream_->file_position();
    buffer_offset_ += size_;
    at_ = 0;
    size_ = stream_->read(buffer_);
    tick_(stream_->file_position() - before);
    return size_ > 0;
}

std::optional<char> JsonStream::peek() {
    while (fill()) {
        std::size_t at = at_;
        while (at < size_ && is_space(buffer_[at])) ++at;
        at_ = at;
        if (at_ < size_) return buffer_[at_];
    }
    return std::nullopt;
}

void JsonStream::damaged() {
    if (!fill()) fail("{} ends at byte {}, in the middle of its JSON; write it again", file_.name(), offset());
    const std::uint64_t place = offset();
    fail("{}, byte {}: the JSON is damaged at {}; write it again", file_.name(), place, excerpt(take_text(40)));
}

void JsonStream::expect(char wanted) {
    if (peek() != wanted) damaged();
    ++at_;
}

bool JsonStream::open(char opening, char closing) {
    expect(opening);
    if (peek() != closing) return true;
    ++at_;
    return false;
}

bool JsonStream::go_on(char closing) {
    const bool more = peek() == ',';
    expect(more ? ',' : closing);
    return more;
}

std::string_view JsonStream::take_key(std::string& key) {
    if (peek() != '"') damaged();
    key.clear();
    append_string(key);
    expect(':');
    return std::string_view{key}.substr(1, key.size() - 2);
}

void JsonStream::append(std::string& text, std::size_t end) {
    text.append(buffer_.data() + at_, end - at_);
    at_ = end;
    if (text.size() <= max_json_value_bytes) return;
    fail("{}, byte {}: a job or step is larger than the limit of {} MiB; is this the right file?", file_.name(),
         offset(), max_json_value_bytes >> 20);
}

void JsonStream::append_string(std::string& text) {
    std::size_t end = at_ + 1;
    for (bool is_escaped = false;; end = 0) {
        for (; end < size_; ++end) {
            if (buffer_[end] == '"' && !is_escaped) return append(text, end + 1);
            is_escaped = !is_escaped && buffer_[end] == '\\';
        }
        append(text, size_);
        if (!fill()) damaged();
    }
}

void JsonStream::append_value(std::string& text) {
    std::size_t depth = 0;
    do {
        const std::optional<char> next = peek();
        if (!next) damaged();
        const char c = *next;
        if (c == '"') {
            append_string(text);
        } else if (ends_word[static_cast<std::uint8_t>(c)]) {
            if (depth == 0 && c != '{' && c != '[') damaged();
            if (c == '{' || c == '[') ++depth;
            if (c == '}' || c == ']') --depth;
            append(text, at_ + 1);
        } else {
            // Two words with blanks between them must not become one.
            if (!text.empty() && !ends_word[static_cast<std::uint8_t>(text.back())]) text += ' ';
            do {
                std::size_t end = at_;
                while (end < size_ && !ends_word[static_cast<std::uint8_t>(buffer_[end])]) ++end;
                append(text, end);
            } while (at_ == size_ && fill());
        }
    } while (depth > 0);
}

std::string JsonStream::take_text(std::uint64_t most) {
    constexpr std::size_t most_given = 200;
    std::string start;
    for (; most > 0 && fill(); --most) {
        const char c = buffer_[at_++];
        if (c == '\n') break;
        if (start.size() < most_given) start += c;
    }
    return start;
}

}  // namespace sluice
