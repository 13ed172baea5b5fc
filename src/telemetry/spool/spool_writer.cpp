#include "telemetry/spool/spool_writer.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>

#include "base/error.hpp"

namespace sluice {
namespace {

// Reusing a segment then drops at most this part of the history.
constexpr std::uint64_t segments_wanted = 16;

File open_alone(const std::string& path) {
    if (is_stream(path) || std::filesystem::is_directory(path)) {
        fail_usage("{} is not a plain file; a spool is one file, such as /var/lib/sluice/node.spool", path);
    }
    File file = File::open(path, O_RDWR | O_CREAT | O_NOFOLLOW);
    if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0) return file;
    if (errno == EWOULDBLOCK) fail("another collector is writing {}; stop it, or choose another --spool", path);
    fail("cannot lock {}: {}", path, system_reason());
}

SpoolLayout layout_of(const File& file, std::uint64_t cap_bytes) {
    if (file.size() > 0) return SpoolLayout{file};
    std::random_device random;
    const SpoolLayout layout{std::clamp((cap_bytes - SpoolLayout::header_bytes) / segments_wanted,
                                        SpoolLayout::least_segment_bytes, SpoolLayout::most_segment_bytes),
                             std::uint64_t{random()} << 32 | random()};
    file.write(layout.header());
    file.sync();
    return layout;
}

}  // namespace

SpoolWriter::SpoolWriter(const std::string& path, std::uint64_t cap_bytes)
    : file_{open_alone(path)},
      layout_{layout_of(file_, cap_bytes)},
      most_segments_{(cap_bytes - SpoolLayout::header_bytes) / layout_.segment_bytes()} {
    const auto found = layout_.segments(file_);
    if (const std::uint64_t needed = std::max<std::uint64_t>(found.size(), 2); needed > most_segments_) {
        fail_usage("{} was made with a larger cap; give --max-size {}K or more, or move the file away", path,
                   (SpoolLayout::header_bytes + needed * layout_.segment_bytes()) / 1024 + 1);
    }
    segments_.assign(found.begin(), found.end());
    // The records of version 1 are sound in version 2. An older reader must refuse the file from now on, since it would
    // pass over signs of work.
    if (layout_.version() != SpoolLayout::newest_version) {
        write_at(0, SpoolLayout{layout_.segment_bytes(), layout_.id()}.header());
        file_.sync();
    }
    resume();
}

void SpoolWriter::resume() {
    filled_bytes_ = layout_.segment_bytes();
    if (segments_.empty() || segments_.back().sequence == 0) return;
    std::string bytes;
    filled_bytes_ = SpoolLayout::segment_header_bytes;
    for (const SpoolLayout::Frame& frame : layout_.frames(file_, segments_.back(), bytes)) {
        if (!frame.payload.empty())
            filled_bytes_ = frame.offset + SpoolLayout::frame_header_bytes + frame.payload.size();
    }
    // What is left of a record that was cut short would later pass for damage.
    if (const std::size_t end = bytes.find_last_not_of('\0') + 1; end > filled_bytes_) {
        write_at(segments_.back().offset + filled_bytes_, std::string(end - filled_bytes_, '\0'));
    }
}

bool SpoolWriter::append(const SpoolRecord& record) {
    const std::string payload = encode_record(record);
    const std::uint64_t size = SpoolLayout::frame_header_bytes + payload.size();
    if (SpoolLayout::segment_header_bytes + size > layout_.segment_bytes()) return false;
    if (filled_bytes_ + size > layout_.segment_bytes()) begin_segment();
    write_at(segments_.back().offset + filled_bytes_, layout_.frame(segments_.back().sequence, payload));
    filled_bytes_ += size;
    return true;
}

void SpoolWriter::begin_segment() {
    SpoolLayout::Segment next{segments_.empty() ? 1 : segments_.back().sequence + 1,
                              SpoolLayout::header_bytes + segments_.size() * layout_.segment_bytes()};
    if (segments_.size() == most_segments_ || (!segments_.empty() && segments_.front().sequence == 0)) {
        next.offset = segments_.front().offset;
        segments_.pop_front();
        // The header goes first, by which a reader in the middle of this segment learns that it is gone.
        write_at(next.offset, std::string(SpoolLayout::segment_header_bytes, '\0'));
        write_at(next.offset, std::string(layout_.segment_bytes(), '\0'));
    }
    file_.sync();
    write_at(next.offset, layout_.segment_header(next.sequence));
    segments_.push_back(next);
    filled_bytes_ = SpoolLayout::segment_header_bytes;
}

void SpoolWriter::write_at(std::uint64_t offset, std::string_view bytes) const {
    if (::lseek(file_.descriptor(), static_cast<off_t>(offset), SEEK_SET) < 0) {
        fail("cannot write {}: {}", file_.name(), system_reason());
    }
    file_.write(bytes);
}

}  // namespace sluice
