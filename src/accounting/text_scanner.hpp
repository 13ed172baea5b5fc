// Reads the jobs of one byte range of `sacct -P` or `-p` text.
//
// A range owns each job whose allocation line starts inside it, with all that follows up to the next such line:
// continuation lines, steps and rubbish. Whether a line is one follows from that line alone, so any split of a file
// gives the same jobs and the same bad records.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>

#include "accounting/layout.hpp"
#include "base/file.hpp"
#include "base/zone.hpp"
#include "model/faults.hpp"
#include "model/job.hpp"

namespace sluice {

constexpr std::uint64_t end_of_file = std::numeric_limits<std::uint64_t>::max();

struct ByteRange {
    std::uint64_t begin = 0;
    std::uint64_t end = end_of_file;

    bool operator==(const ByteRange&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(begin, end);
    }
};

struct ScanResult {
    ByteRange owned{end_of_file, end_of_file};  // each range's `end` must be the next one's `begin`
    std::int64_t jobs = 0;
    std::int64_t stray_steps = 0;      // not right after their job's line
    std::int64_t continued_lines = 0;  // taken as more of the text that ends a record
    Faults rejected;
};

struct TextSource {
    const File& file;
    const Layout& layout;
    const Zone& zone;
};

ScanResult scan_text(const TextSource& source, ByteRange range, const Tick& tick,
                     const std::function<void(Job&)>& take);

}  // namespace sluice
