#include "report/valid_text.hpp"

#include <fmt/format.h>

#include <cstdint>

#include "base/text.hpp"

namespace sluice {
namespace {

// The length of the first character, by RFC 3629; 0 if there is none.
std::size_t first_character_bytes(std::string_view text) {
    const auto lead = static_cast<std::uint8_t>(text.front());
    if (lead < 0x80) return 1;
    const std::size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return 0;
    const int least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    const int most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (std::size_t i = 1; i < size; ++i) {
        const auto byte = static_cast<std::uint8_t>(text[i]);
        if (byte < (i == 1 ? least : 0x80) || byte > (i == 1 ? most : 0xBF)) return 0;
    }
    return size;
}

}  // namespace

std::string valid_text(std::string_view text, std::size_t most_bytes) {
    const std::string shown = printable(text);
    std::string result;
    for (std::string_view rest = shown; !rest.empty();) {
        const std::size_t size = first_character_bytes(rest);
        const std::string piece = size > 0 ? std::string{rest.substr(0, size)}
                                           : fmt::format("\\x{:02x}", static_cast<std::uint8_t>(rest.front()));
        if (result.size() + piece.size() > most_bytes) return result + "+";
        result += piece;
        rest.remove_prefix(size > 0 ? size : 1);
    }
    return result;
}

}  // namespace sluice
