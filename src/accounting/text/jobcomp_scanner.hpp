// Reads the log of JobCompType=jobcomp/filetxt: a line of Key=value words for each run that ended. It has no steps and
// no usage, and its TRES are those that were asked for.
#pragma once

#include "accounting/scan.hpp"

namespace sluice {

std::optional<Layout> recognize_jobcomp(const File& file, std::string_view start, const LayoutHint& hint);
ScanResult scan_jobcomp(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take);

}  // namespace sluice
