// Reads a dump that a spreadsheet or a script saved again with RFC 4180 quoting. Unlike in sacct's own text, the quotes
// alone say where a cell and a record end. A file that shows no quotes is left to the reader of delimited text.
#pragma once

#include "accounting/scan.hpp"

namespace sluice {

std::optional<Layout> recognize_csv(const File& file, std::string_view start, const LayoutHint& hint);
ScanResult scan_csv(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take);

}  // namespace sluice
