#include "jobstats/base64.hpp"

#include <absl/strings/escaping.h>

#include <array>
#include <cstring>
#include <string>

namespace sluice {
namespace {

constexpr std::uint32_t invalid = 0xFF000000;

// For each place in a group of four: the character's bits where they belong in three little-endian bytes.
constexpr auto tables = [] {
    constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<std::array<std::uint32_t, 256>, 4> result{};
    for (std::uint32_t place = 0; place < 4; ++place) {
        result[place].fill(invalid);
        for (std::uint32_t value = 0; value < 64; ++value) {
            result[place][static_cast<std::uint8_t>(alphabet[value])] = __builtin_bswap32(value << (26 - 6 * place));
        }
    }
    return result;
}();

std::uint32_t decode_group(const char* group) {
    const auto at = [&](std::size_t place) { return tables[place][static_cast<std::uint8_t>(group[place])]; };
    return at(0) | at(1) | at(2) | at(3);
}

std::optional<std::size_t> decode_standard(std::string_view text, std::uint8_t* out) {
    if (text.empty() || text.size() % 4 != 0) return std::nullopt;
    const std::size_t padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
    std::array<char, 4> last{};
    for (std::size_t i = 0; i < 4; ++i) last[i] = i < 4 - padding ? text[text.size() - 4 + i] : 'A';

    std::uint32_t seen = 0;
    const auto decode = [&](const char* group) {
        const std::uint32_t bytes = decode_group(group);
        seen |= bytes;
        std::memcpy(out, &bytes, 4);
        out += 3;
    };
    const char* const last_group = text.data() + text.size() - 4;
#pragma GCC unroll 4
    for (const char* group = text.data(); group != last_group; group += 4) decode(group);
    decode(last.data());
    return (seen & invalid) != 0 ? std::nullopt : std::optional{text.size() / 4 * 3 - padding};
}

}  // namespace

std::optional<std::size_t> decode_base64(std::string_view text, std::uint8_t* out) {
    if (const auto size = decode_standard(text, out)) return size;
    std::string bytes;
    if (!absl::Base64Unescape({text.data(), text.size()}, &bytes)) return std::nullopt;
    bytes.copy(reinterpret_cast<char*>(out), bytes.size());
    return bytes.size();
}

}  // namespace sluice
