// Reads the jobs of one slurmdbd archive, each with its steps from the files that its layout names.
// Memory follows the jobs of this one file and their steps.
#pragma once

#include <optional>
#include <string_view>

#include "accounting/scan.hpp"

namespace sluice {

// Gives the columns. An ArchiveSurvey of all the inputs gives the rest of the layout.
std::optional<Layout> recognize_archive(const File& file, std::string_view start, const LayoutHint& hint);

ScanResult scan_archive(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take);

}  // namespace sluice
