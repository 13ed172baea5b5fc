// Reads a segment's jobs. No value is used, and HDF5 sees no byte, before the whole file's checksum has matched.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/input_path.hpp"
#include "model/job.hpp"
#include "store/manifest.hpp"

namespace sluice {

[[noreturn]] void fail_damaged(std::string_view file, std::string_view what);

// An Error unless it is there, in the size that the manifest says.
File open_segment(const InputPath& input, const Segment& segment);

class SegmentReader {
public:
    // Each job has `stored` set, and its `offset` is its row. Its texts stay in place until the last job.
    void read(const InputPath& input, const Segment& segment, const Tick& tick, const std::function<void(Job&)>& take);

private:
    std::vector<char> bytes_;  // kept for the next segment
};

}  // namespace sluice
