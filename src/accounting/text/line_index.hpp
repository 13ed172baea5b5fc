// Finds a line's end and its delimiters in one pass, with the widest vector instructions that the processor has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sluice {

struct LineIndex {
    std::uint32_t length;  // without the LF
    bool has_low_byte;     // a blank, a double quote or another byte that low
    bool may_be_padded;    // true, at least, if one of those stands next to a mark or at an end of the line
    std::size_t marks;     // how often the byte occurs
};

// Room that `positions` needs beyond the marks that are wanted.
constexpr std::size_t spare_positions = 64;

// `line` must end in LF, with 64 readable bytes after it. The offsets of `mark` go to `positions` while it has room.
LineIndex index_line(const char* line, char mark, std::span<std::uint32_t> positions);

}  // namespace sluice
