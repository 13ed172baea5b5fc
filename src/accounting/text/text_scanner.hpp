// Reads the jobs of one byte range of `sacct -P` or `-p` text.
//
// A range owns each job whose allocation line starts inside it, with all that follows up to the next such line:
// continuation lines, steps and rubbish. Whether a line is one follows from that line alone, so any split of a file
// gives the same jobs and the same bad records.
#pragma once

#include "accounting/scan.hpp"

namespace sluice {

// The layout of such text. An Error says why a file is not that, and what to do.
std::optional<Layout> recognize_text(const File& file, std::string_view start, const LayoutHint& hint);

ScanResult scan_text(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take);

}  // namespace sluice
