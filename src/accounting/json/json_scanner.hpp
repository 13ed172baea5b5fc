// Reads the JSON of `sacct --json` and of slurmrestd's /slurmdb/.../jobs, from Slurm 21.08 on, a job or a step at a
// time. A file may hold several documents, or their jobs alone. A document that reports an error fails the run.
#pragma once

#include "accounting/scan.hpp"

namespace sluice {

std::optional<Layout> recognize_json(const File& file, std::string_view start, const LayoutHint& hint);
ScanResult scan_json(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take);

}  // namespace sluice
