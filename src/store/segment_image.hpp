// The bytes of a new segment: an HDF5 file with a dataset for each column, and the directory of them all. It is built
// in memory, so that a full disk is met by one plain write and not inside HDF5.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "store/directory.hpp"
#include "store/manifest.hpp"
#include "store/packing.hpp"

namespace sluice {

class SegmentImage {
public:
    using Encoding = DatasetEntry::Encoding;

    explicit SegmentImage(std::vector<std::size_t> chunk_ends) : chunk_ends_{std::move(chunk_ends)} {}

    // A column with a value for each job, which gets a range for each chunk.
    void add_job_column(const char* table, std::string name, std::span<const std::int64_t> values, Encoding encoding);
    // A column of another table.
    void add_column(const char* table, std::string name, std::span<const std::int64_t> values);
    // Each of `texts` ends in NUL.
    void add_texts(const char* table, std::string name, std::string_view texts, Encoding encoding);

    // Stamps the measures as `segment` says, and tells it where the directory is. `file` is for messages.
    std::string finish(const std::string& file, Segment& segment);

    struct Dataset {
        const char* table;
        std::string name;
        bool is_text = false;
        DatasetEntry entry = {};
        std::string bytes = {};  // its blocks, one after the other
    };

private:
    void encode_numbers(Dataset& dataset, std::span<const std::int64_t> values, ValueRange range, Encoding encoding);
    void encode(Dataset& dataset, std::string_view values, const std::vector<std::size_t>& plain_ends);

    std::vector<std::size_t> chunk_ends_;
    std::vector<Dataset> datasets_;
    BlockPacker packer_;
    std::string narrow_;
};

}  // namespace sluice
