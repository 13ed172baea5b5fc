// Reads a spool, which its collector may be writing meanwhile. Memory is one segment's, whatever the spool's size.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "telemetry/spool_layout.hpp"
#include "telemetry/spool_record.hpp"

namespace sluice {

struct SpoolVisitor {
    std::function<void(const SpoolRecord&)> record;
    std::function<void(std::uint64_t offset, std::string_view reason)> damage;
    Tick tick = [](std::uint64_t /*bytes*/) {};
};

// Visits the records in the order of writing. The last one, if it is not whole yet, is no damage.
// A file that is not a spool of a known version is an Error.
void read_spool(const File& file, const SpoolVisitor& visitor, std::size_t newest_segments = SIZE_MAX);

// Records in a row in which one source failed for one cause. For a time without records, the source is "collector".
struct SpoolGap {
    GapEntry gap;  // with the latest detail
    std::int64_t first_ms = 0;
    std::int64_t last_ms = 0;
};

struct SpoolStatus {
    Maybe oldest_ms;
    SpoolRecord newest;          // its time is unknown if the spool has no record
    std::vector<SpoolGap> gaps;  // by their start; the latest 100 at most
    std::int64_t damaged_places = 0;
};

// The gaps are those from `since_ms` on.
SpoolStatus spool_status(const File& file, std::int64_t since_ms, const Tick& tick);

}  // namespace sluice
