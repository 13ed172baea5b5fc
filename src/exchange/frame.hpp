// The envelope of every packet. Its layout, and the kinds `stop` and `failure`, are the same in every protocol version,
// so that binaries of different versions can still tell each other to stop.
//
//   bytes 0-3 "SLCE"   4-5 protocol version   6 kind   7 topic   8- payload
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice {

// Raise it with any change to what crosses ranks.
constexpr std::uint16_t protocol_version = 5;

constexpr std::size_t max_payload_bytes = std::size_t{1} << 20;

struct Frame {
    enum class Kind : std::uint8_t {
        stop,       // from rank 0: the run is over
        failure,    // to rank 0: an exit status in place of the topic, and a message
        heartbeat,  // the sender is alive, and has done this much
        part,       // of a message that goes on
        last,       // a message's only or final part
    };

    std::uint16_t version = protocol_version;
    Kind kind = Kind::last;
    std::uint8_t topic = 0;
    std::string_view payload;
};

std::string encode_frame(const Frame& frame);

// Bytes that are no frame come back as version 0.
Frame decode_frame(std::string_view bytes);

}  // namespace sluice
