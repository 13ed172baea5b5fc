// Reads the jobs of one byte range of `sacct -P` or `-p` text.
//
// A range owns each job whose allocation line starts inside it, with all that follows up to the next such line:
// continuation lines, steps and rubbish. Whether a line is one follows from that line alone, so any split of a file
// gives the same jobs and the same bad records.
#pragma once

#include "accounting/scan.hpp"

namespace sluice {

ScanResult scan_text(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take);

}  // namespace sluice
