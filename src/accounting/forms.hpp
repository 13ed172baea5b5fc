// The forms in which Slurm leaves accounting behind. A file's content tells which one it has, never its name.
// Each form has a file of its own, and a line in the list in forms.cpp.
#pragma once

#include <optional>
#include <string_view>

#include "accounting/layout.hpp"
#include "accounting/scan.hpp"

namespace sluice {

struct Form {
    std::string_view name;  // enters the marks by which an ingest resumes, so it stays as it is
    // Nothing if the file has another form. `start` is its first 64 KiB after decompression, text or not.
    std::optional<Layout> (*recognize)(const File& file, std::string_view start, const LayoutHint& hint);
    // Visits the same jobs in the same order each time, since an ingest resumes by their count.
    ScanResult (*scan)(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take);
    bool has_ranges;  // otherwise `scan` is only ever given the whole file
};

// Nothing for a file without content. An Error says why anything else is not accounting.
std::optional<Layout> find_layout(const File& file, const LayoutHint& hint);

// The same for the text that begins at a header within a file.
Layout layout_of_text(const File& file, std::string_view start, const LayoutHint& hint);

// True if ranks can share the file, each reading a range of its bytes.
bool has_ranges(const File& file, const Layout& layout);

ScanResult scan_jobs(const ScanSource& source, ByteRange range, const Tick& tick, const TakeJob& take);

}  // namespace sluice
