// What the reader of any form of accounting is given, and what it gives back.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "accounting/layout.hpp"
#include "base/file.hpp"
#include "base/zone.hpp"
#include "model/faults.hpp"
#include "model/job.hpp"

namespace sluice {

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
    std::uint64_t other_header_offset = end_of_file;  // the scan ended there, at a header with other columns
    DateEvidence dates;

    // If so, the jobs may have been misread, and the file must be surveyed and read again.
    bool refutes(const Layout& layout) const {
        return other_header_offset != layout.end_offset ||
               (!dates.is_empty() && layout.date_order == DateOrder::unknown);
    }
};

struct ScanSource {
    const File& file;
    const Layout& layout;
    const Zone& zone;
    // Called before the text of the jobs with `text_lasts` goes, and so at least once after the last of them.
    std::function<void()> before_text_goes = [] {};
    // Set in a survey, to gather the dates of one part of a file, those of steps too.
    DateEvidence* dates = nullptr;
};

using TakeJob = std::function<void(Job&)>;

}  // namespace sluice
