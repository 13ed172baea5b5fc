// Text whose lines end in CR alone, as Excel for the Mac saves it, with LF in their place. Anything else stays as it
// is.
#pragma once

#include <memory>
#include <string_view>

#include "base/byte_stream.hpp"

namespace sluice {

// How much of a file's start decides that. It is room for the longest header.
constexpr std::size_t line_end_probe_bytes = 8192;

bool ends_lines_with_cr(std::string_view start);

std::unique_ptr<ByteStream> with_line_feeds(std::unique_ptr<ByteStream> source);

}  // namespace sluice
