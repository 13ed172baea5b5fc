// Appends records to a spool. The file never passes its cap, may be read at any moment, and loses at most the record
// being written if the process is killed. A second writer is refused.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "telemetry/spool/spool_layout.hpp"
#include "telemetry/spool/spool_record.hpp"

namespace sluice {

constexpr std::uint64_t least_spool_bytes = std::uint64_t{32} << 10;
constexpr std::uint64_t most_spool_bytes = std::uint64_t{64} << 30;

class SpoolWriter {
public:
    // Makes the file, or goes on after its last whole record. A file that is no spool is left as it is.
    SpoolWriter(const std::string& path, std::uint64_t cap_bytes);

    // False, with nothing written, for a record that is larger than a segment.
    [[nodiscard]] bool append(const SpoolRecord& record);

private:
    void resume();
    void begin_segment();
    void write_at(std::uint64_t offset, std::string_view bytes) const;

    File file_;
    SpoolLayout layout_;
    std::uint64_t most_segments_;
    std::deque<SpoolLayout::Segment> segments_;  // the last is the one being filled
    std::uint64_t filled_bytes_ = 0;
};

}  // namespace sluice
