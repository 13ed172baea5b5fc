// What the reader of any form of accounting is given, and what it gives back.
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
    Faults incomplete;  // records that were used without a value which the file holds only in part
};

struct ScanSource {
    const File& file;
    const Layout& layout;
    const Zone& zone;
    // Called before the text of the jobs with `text_lasts` goes, and so at least once after the last of them.
    std::function<void()> before_text_goes = [] {};
};

using TakeJob = std::function<void(Job&)>;

}  // namespace sluice
