#include "telemetry/spool/spool_reader.hpp"

#include <algorithm>

namespace sluice {
namespace {

using Segment = SpoolLayout::Segment;
using Frame = SpoolLayout::Frame;

// The writer may reuse a segment while the headers are being read, which would look like a missing one.
std::vector<Segment> settled_segments(const File& file, const SpoolLayout& layout) {
    std::vector<Segment> segments = layout.segments(file);
    for (int attempt = 0; attempt < 10; ++attempt) {
        std::vector<Segment> again = layout.segments(file);
        if (again == segments) break;
        segments = std::move(again);
    }
    return segments;
}

class SegmentReader {
public:
    SegmentReader(const File& file, const SpoolLayout& layout, const SpoolVisitor& visitor)
        : file_{file}, layout_{layout}, visitor_{visitor} {}

    void read(const Segment& segment, bool is_newest) {
        std::vector<Frame> frames = frames_of(segment, is_newest);
        // A read that a write overtook can show half a record before a whole one.
        if (std::any_of(frames.begin(), frames.end(), [](const Frame& frame) { return frame.payload.empty(); })) {
            frames = frames_of(segment, is_newest);
        }
        visitor_.tick(bytes_.size());
        if (layout_.segment_at(file_, segment.offset) != segment) return;
        for (const Frame& frame : frames) {
            if (frame.payload.empty()) {
                visitor_.damage(segment.offset + frame.offset, "a spool record does not match its checksum");
            } else if (decode_record(frame.payload, record_)) {
                visitor_.record(record_);
            } else {
                visitor_.damage(segment.offset + frame.offset, "a spool record is malformed");
            }
        }
    }

private:
    std::vector<Frame> frames_of(const Segment& segment, bool is_newest) {
        std::vector<Frame> frames = layout_.frames(file_, segment, bytes_);
        if (is_newest && !frames.empty() && frames.back().payload.empty()) frames.pop_back();
        return frames;
    }

    const File& file_;
    const SpoolLayout& layout_;
    const SpoolVisitor& visitor_;
    std::string bytes_;
    SpoolRecord record_;
};

}  // namespace

void read_spool(const File& file, const SpoolVisitor& visitor, std::size_t newest_segments) {
    const SpoolLayout layout{file};
    const std::vector<Segment> segments = settled_segments(file, layout);
    SegmentReader reader{file, layout, visitor};
    const bool has_damaged = std::any_of(segments.begin(), segments.end(), [](auto& each) { return each.is_damaged; });
    std::uint64_t before = 0;
    for (std::size_t i = segments.size() - std::min(segments.size(), newest_segments); i < segments.size(); ++i) {
        const Segment& segment = segments[i];
        if (segment.is_damaged) visitor.damage(segment.offset, "a spool segment's header is damaged");
        if (segment.sequence == 0) continue;
        if (before != 0 && segment.sequence != before + 1 && !has_damaged) {
            visitor.damage(segment.offset, "the spool segment before this one is missing");
        }
        before = segment.sequence;
        reader.read(segment, i + 1 == segments.size());
    }
}

SpoolRecord newest_record(const File& file, const Tick& tick) {
    SpoolRecord newest;
    // Two segments, since the newest may still be empty.
    read_spool(file,
               {[&](const SpoolRecord& record) { newest = record; }, [](std::uint64_t, std::string_view) {}, tick}, 2);
    return newest;
}

}  // namespace sluice
