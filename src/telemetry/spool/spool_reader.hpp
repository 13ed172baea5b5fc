// Reads a spool, which its collector may be writing meanwhile. Memory is one segment's, whatever the spool's size.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "telemetry/spool/spool_layout.hpp"
#include "telemetry/spool/spool_record.hpp"

namespace sluice {

struct SpoolVisitor {
    std::function<void(const SpoolRecord&)> record;
    std::function<void(std::uint64_t offset, std::string_view reason)> damage;
    Tick tick = [](std::uint64_t /*bytes*/) {};
};

// Visits the records in the order of writing. The last one, if it is not whole yet, is no damage.
// A file that is not a spool of a known version is an Error.
void read_spool(const File& file, const SpoolVisitor& visitor, std::size_t newest_segments = SIZE_MAX);

// Its time is unknown if the spool has no record.
SpoolRecord newest_record(const File& file, const Tick& tick);

}  // namespace sluice
