// One segment's file, open for reading. It gives out no byte whose checksum has not matched.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/input_path.hpp"
#include "store/directory.hpp"
#include "store/manifest.hpp"
#include "store/packing.hpp"

namespace sluice {

class SegmentFile {
public:
    // Closes the one before, and keeps its memory. An Error unless it is there, in the size that the manifest says.
    void open(const InputPath& input, const Segment& segment);
    void check_whole_file(const Segment& segment) const;

    const std::string& name() const { return file_->name(); }
    const SegmentDirectory& directory() const { return directory_; }

    void read_block(const DatasetEntry::Shape& shape, const Block& block, std::span<char> values);

private:
    void read_checked(std::size_t offset, std::span<char> bytes, std::uint64_t checksum) const;

    std::optional<File> file_;
    std::string directory_bytes_;
    SegmentDirectory directory_;
    std::optional<std::string> converted_;  // read in place of a file of format 1
    std::vector<char> packed_;
    BlockUnpacker unpacker_;
};

}  // namespace sluice
