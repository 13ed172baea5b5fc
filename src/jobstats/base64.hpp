// Base64 decoding for summaries, several times as fast as Abseil's on the standard padded form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace sluice {

// `out` needs room for `text.size()` bytes. Gives the length, or nothing if the text is not base64.
std::optional<std::size_t> decode_base64(std::string_view text, std::uint8_t* out);

}  // namespace sluice
