// Where things stand in a spool: one file, of a header and then equal segments that are reused oldest first.
// The writer and the readers share this; docs/collector.md has the format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace sluice {

bool is_spool(const File& file);

class SpoolLayout {
public:
    static constexpr std::uint64_t newest_version = 2;
    static constexpr std::uint64_t header_bytes = 40;
    static constexpr std::uint64_t segment_header_bytes = 16;
    static constexpr std::uint64_t frame_header_bytes = 16;
    static constexpr std::uint64_t least_segment_bytes = 4 << 10;
    static constexpr std::uint64_t most_segment_bytes = 1 << 20;

    struct Segment {
        std::uint64_t sequence = 0;  // from 1; 0 if it is unused or its header is damaged
        std::uint64_t offset = 0;
        bool is_damaged = false;

        auto operator<=>(const Segment&) const = default;
    };

    // A record's bytes, or if they are empty, a stretch that is not a record.
    struct Frame {
        std::uint64_t offset = 0;  // in the segment
        std::string_view payload;
    };

    SpoolLayout(std::uint64_t segment_bytes, std::uint64_t id) : segment_bytes_{segment_bytes}, id_{id} {}
    // Anything but a sound header of a known version is an Error.
    explicit SpoolLayout(const File& file);

    std::uint64_t segment_bytes() const { return segment_bytes_; }
    std::uint64_t version() const { return version_; }
    std::uint64_t id() const { return id_; }

    std::string header() const;
    std::string segment_header(std::uint64_t sequence) const;
    std::string frame(std::uint64_t sequence, std::string_view payload) const;

    Segment segment_at(const File& file, std::uint64_t offset) const;
    // Those without a sequence number, then the others from the oldest.
    std::vector<Segment> segments(const File& file) const;
    // Fills `bytes` with the segment as far as the file has it, and gives views into that.
    std::vector<Frame> frames(const File& file, const Segment& segment, std::string& bytes) const;

private:
    std::uint64_t segment_bytes_ = 0;
    std::uint64_t id_ = 0;
    std::uint64_t version_ = newest_version;
};

}  // namespace sluice
