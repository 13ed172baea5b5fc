// Walks JSON of any size in constant memory, and copies out the values that are small enough to be parsed.
// It checks the brackets, commas and colons that it walks; what is inside a copied value is for the parser to judge.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_stream.hpp"

namespace sluice {

// The most that may be copied into one string, blanks left out.
constexpr std::size_t max_json_value_bytes = std::size_t{16} << 20;

class JsonStream {
public:
    JsonStream(const File& file, const Tick& tick);

    // Skips blanks and gives the next byte without taking it, or nothing at the end of the file.
    std::optional<char> peek();
    std::uint64_t offset() const { return buffer_offset_ + at_; }

    // Each takes the object or array that comes next. `visit` must take one value each time it is called.
    template <class Visit>
    void for_each_member(Visit visit) {
        std::string key;
        for (bool more = open('{', '}'); more; more = go_on('}')) visit(take_key(key));
    }
    template <class Visit>
    void for_each_element(Visit visit) {
        for (bool more = open('[', ']'); more; more = go_on(']')) visit();
    }

    void append_value(std::string& text);
    // Takes the rest of the line, or `most` bytes, and gives its start.
    std::string take_text(std::uint64_t most);

private:
    bool open(char opening, char closing);
    bool go_on(char closing);
    std::string_view take_key(std::string& key);
    void expect(char wanted);
    void append_string(std::string& text);
    void append(std::string& text, std::size_t end);
    bool fill();
    [[noreturn]] void damaged();

    const File& file_;
    const Tick& tick_;
    std::unique_ptr<ByteStream> stream_;
    std::vector<char> buffer_;
    std::uint64_t buffer_offset_ = 0;
    std::size_t at_ = 0;
    std::size_t size_ = 0;
};

}  // namespace sluice
