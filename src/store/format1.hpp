// A segment of format 1 has no directory. HDF5 reads its datasets into memory, and they get one there.
#pragma once

#include <string>

#include "base/input_path.hpp"

namespace sluice {

struct ConvertedSegment {
    std::string directory;  // with one chunk, and without ranges or checksums
    std::string values;
};

// The file's checksum must have matched, since HDF5 trusts what it reads.
ConvertedSegment convert_format_1(const InputPath& input, std::size_t rows);

}  // namespace sluice
