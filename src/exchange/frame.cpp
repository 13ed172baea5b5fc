#include "exchange/frame.hpp"

namespace sluice {
namespace {

constexpr std::string_view magic = "SLCE";
constexpr std::size_t header_bytes = 8;

}  // namespace

std::string encode_frame(const Frame& frame) {
    std::string bytes;
    bytes.reserve(header_bytes + frame.payload.size());
    bytes.append(magic);
    for (const int byte : {frame.version & 0xFF, frame.version >> 8, static_cast<int>(frame.kind), int{frame.topic}}) {
        bytes += static_cast<char>(byte);
    }
    return bytes.append(frame.payload);
}

Frame decode_frame(std::string_view bytes) {
    if (bytes.size() < header_bytes || !bytes.starts_with(magic)) return {0, Frame::Kind::last, 0, {}};
    const auto at = [&](std::size_t index) { return static_cast<std::uint8_t>(bytes[index]); };
    return {static_cast<std::uint16_t>(at(4) | at(5) << 8), static_cast<Frame::Kind>(at(6)), at(7),
            bytes.substr(header_bytes)};
}

}  // namespace sluice
