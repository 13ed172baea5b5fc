// Reads the fixed-width table that sacct prints without -P. The line of dashes gives the columns.
//
// sacct cuts a value that is too long and ends it in +. Such a value is reported and never completed: its record is
// used without it or, if it would tell which run this is, rejected.
#pragma once

#include "accounting/scan.hpp"

namespace sluice {

std::optional<Layout> recognize_table(const File& file, std::string_view start, const LayoutHint& hint);
ScanResult scan_table(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take);

}  // namespace sluice
