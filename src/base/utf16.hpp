// Text that begins with a UTF-16 byte-order mark, as PowerShell and Excel write it, turned into UTF-8 by iconv.
// Anything else stays as it is. Broken UTF-16 is an Error that gives the place.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/byte_stream.hpp"

namespace sluice {

constexpr bool has_utf16_mark(std::string_view start) {
    return start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
}

// `name` is the file's, for messages.
std::unique_ptr<ByteStream> as_utf8(std::unique_ptr<ByteStream> source, const std::string& name);
std::string as_utf8(std::string text, const std::string& name);

}  // namespace sluice
