// A segment's directory: where the values of each dataset lie in the file, their checksums, and their ranges. With it,
// a reader needs no call of HDF5. Reading it checks every length, so an entry can be followed without further care.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/batch.hpp"

namespace sluice {

[[noreturn]] void fail_damaged(std::string_view file, std::string_view what);

// What is read and checked at once. It begins where the block before ends.
struct Block {
    std::size_t end = 0;  // in values
    std::size_t offset = 0;
    std::size_t bytes = 0;
    std::uint64_t checksum = 0;
};

// Of a block of texts: the first one that ends in it or later.
struct FirstText {
    std::size_t code = 0;
    std::size_t offset = 0;  // in the dataset
};

struct DatasetEntry {
    enum class Encoding : std::uint64_t { plain, deflated, constant, ranged };
    struct Shape {
        Encoding encoding = Encoding::constant;
        std::size_t count = 0;
        std::size_t width = 1;
        std::int64_t constant = unknown_value;
        std::size_t block_values = 0;  // if deflated; the last block is filled up with zeros
    };

    Shape shape;
    std::vector<Block> blocks;
    std::vector<ValueRange> ranges;      // by chunk, for a column of the jobs that is not constant
    std::vector<FirstText> first_texts;  // by block, for the bytes of texts
};

class DirectoryWriter {
public:
    // A chunk is a range of jobs for which each of their columns has a range.
    explicit DirectoryWriter(const std::vector<std::size_t>& chunk_ends);

    void add(std::string_view table, std::string_view name, const DatasetEntry& entry);
    const std::string& bytes() const { return bytes_; }

private:
    std::string bytes_;
};

class SegmentDirectory {
public:
    // Both must last until the next call.
    void read(std::string_view bytes, std::string_view file);

    const std::vector<std::size_t>& chunk_ends() const { return chunk_ends_; }
    // False if there is no such dataset.
    bool find(std::string_view table, std::string_view name, DatasetEntry& entry) const;

private:
    struct Listed {
        std::string_view table;
        std::string_view name;
        std::string_view body;
    };

    std::string_view file_;
    std::vector<std::size_t> chunk_ends_;
    std::vector<Listed> datasets_;
};

}  // namespace sluice
