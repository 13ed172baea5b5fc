#include "telemetry/spool/spool_layout.hpp"

#include <xxhash.h>

#include <algorithm>

#include "base/error.hpp"

namespace sluice {
namespace {

// The NUL keeps any text from passing for a spool.
constexpr std::string_view magic{"SLUICESPOOL\0", 12};

std::string little_endian(std::uint64_t number, std::size_t size) {
    std::string bytes;
    for (; bytes.size() < size; number >>= 8) bytes += static_cast<char>(number);
    return bytes;
}

std::uint64_t number_at(std::string_view bytes, std::size_t at, std::size_t size) {
    std::uint64_t number = 0;
    while (size-- > 0) number = number << 8 | static_cast<std::uint8_t>(bytes[at + size]);
    return number;
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
    return XXH64(bytes.data(), bytes.size(), seed);
}

void read_into(std::string& bytes, const File& file, std::uint64_t offset, std::uint64_t size) {
    bytes.resize(size);
    bytes.resize(file.read_at(offset, bytes));
}

}  // namespace

bool is_spool(const File& file) {
    std::string head;
    read_into(head, file, 0, magic.size());
    return head == magic;
}

SpoolLayout::SpoolLayout(const File& file) {
    std::string head;
    read_into(head, file, 0, header_bytes);
    if (!head.starts_with(magic)) fail("{} is not a spool; is this the right file?", file.name());
    if (head.size() == header_bytes) {
        version_ = number_at(head, 12, 4);
        if (version_ == 0 || version_ > newest_version) {
            fail("{} is a spool of version {}, and this sluice knows only versions up to {}; upgrade it", file.name(),
                 version_, newest_version);
        }
        segment_bytes_ = number_at(head, 16, 8);
        id_ = number_at(head, 24, 8);
    }
    if (head != header() || segment_bytes_ < least_segment_bytes || segment_bytes_ > most_segment_bytes) {
        fail("{}, byte 0: the spool's header is damaged; move the file away, and restart its collector", file.name());
    }
}

std::string SpoolLayout::header() const {
    const std::string bytes =
        std::string{magic} + little_endian(version_, 4) + little_endian(segment_bytes_, 8) + little_endian(id_, 8);
    return bytes + little_endian(checksum(bytes, 0), 8);
}

std::string SpoolLayout::segment_header(std::uint64_t sequence) const {
    const std::string bytes = little_endian(sequence, 8);
    return bytes + little_endian(checksum(bytes, id_), 8);
}

// The seed keeps what is left of a segment's earlier use from passing for its present one's. The length has a check of
// its own, so that the search for the next record after damage takes linear time.
std::string SpoolLayout::frame(std::uint64_t sequence, std::string_view payload) const {
    const std::uint64_t seed = id_ + sequence;
    const std::string length = little_endian(payload.size(), 4);
    return (length + little_endian(checksum(length, seed), 4) + little_endian(checksum(payload, seed), 8))
        .append(payload);
}

SpoolLayout::Segment SpoolLayout::segment_at(const File& file, std::uint64_t offset) const {
    std::string head;
    read_into(head, file, offset, segment_header_bytes);
    if (head.size() < segment_header_bytes || head.find_first_not_of('\0') == std::string::npos) return {0, offset};
    const std::uint64_t sequence = number_at(head, 0, 8);
    return head == segment_header(sequence) ? Segment{sequence, offset} : Segment{0, offset, true};
}

std::vector<SpoolLayout::Segment> SpoolLayout::segments(const File& file) const {
    std::vector<Segment> found;
    const std::uint64_t size = file.size();
    for (std::uint64_t offset = header_bytes; offset < size; offset += segment_bytes_) {
        found.push_back(segment_at(file, offset));
    }
    std::sort(found.begin(), found.end());
    return found;
}

std::vector<SpoolLayout::Frame> SpoolLayout::frames(const File& file, const Segment& segment,
                                                    std::string& bytes) const {
    read_into(bytes, file, segment.offset, segment_bytes_);
    const std::string_view all = bytes;
    const std::uint64_t seed = id_ + segment.sequence;
    const std::size_t end = all.find_last_not_of('\0') + 1;
    std::vector<Frame> found;
    for (std::size_t at = segment_header_bytes; at < end;) {
        const bool has_length = at + frame_header_bytes <= all.size() &&
                                number_at(all, at + 4, 4) == (checksum(all.substr(at, 4), seed) & 0xFFFFFFFF);
        const std::size_t length = has_length ? number_at(all, at, 4) : 0;
        const std::string_view payload = has_length ? all.substr(at + frame_header_bytes, length) : "";
        if (length > 0 && payload.size() == length && number_at(all, at + 8, 8) == checksum(payload, seed)) {
            found.push_back({at, payload});
        } else if (found.empty() || !found.back().payload.empty()) {
            found.push_back({at, {}});
        }
        at += has_length ? frame_header_bytes + length : 1;
    }
    return found;
}

}  // namespace sluice
