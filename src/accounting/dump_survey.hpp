// What only the whole of a dump shows: where its columns change, and the order of its dates.
//
// An ordinary dump is never surveyed. It is read with the layout of its start, and a scan tells if that was wrong.
#pragma once

#include <cstdint>
#include <vector>

#include "accounting/layout.hpp"

namespace sluice {

constexpr std::size_t max_dump_parts = 1000;

struct DumpPart {
    Layout layout;
    std::int64_t first_line = 1;
};

// False for a segment, and for the forms that have neither headers nor a spreadsheet's dates.
bool may_be_refuted(const Layout& layout);

// `first` is the layout of the file's start. Each part is then read whole, as if it were a file of its own.
std::vector<DumpPart> survey_dump(const File& file, const Layout& first, const LayoutHint& hint, const Tick& tick);

}  // namespace sluice
