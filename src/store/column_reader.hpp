// A segment's datasets, of which only the blocks that are asked for are read, each once. These keep their memory from
// one segment to the next.
#pragma once

#include <memory>
#include <optional>

#include "store/segment_file.hpp"

namespace sluice {

class DatasetReader {
public:
    // A dataset that the file lacks is unknown in every row.
    void open(SegmentFile& file, std::string_view table, std::string_view name);

    bool is_missing() const { return is_missing_; }
    bool has_values() const { return !is_missing_ && entry_.shape.encoding != DatasetEntry::Encoding::ranged; }
    const DatasetEntry& entry() const { return entry_; }
    // Nothing if the file does not say.
    std::optional<ValueRange> range_in(std::size_t chunk) const;

    void read(std::size_t first, std::span<std::int64_t> values);
    std::int64_t at(std::size_t row);
    // Of a dataset of bytes. They stay until the next `open`.
    std::string_view bytes(std::size_t first, std::size_t end) { return {load(first, end), end - first}; }

private:
    const char* load(std::size_t first, std::size_t end) {
        if (first < loaded_first_ || end > loaded_end_) load_blocks(first, end);
        return values_.get() + first * entry_.shape.width;
    }
    void load_blocks(std::size_t first, std::size_t end);

    SegmentFile* file_ = nullptr;
    DatasetEntry entry_;
    bool is_missing_ = true;
    std::unique_ptr<char[]> values_;  // room for all, so that a block which is never read costs no page
    std::size_t capacity_ = 0;
    std::vector<bool> is_loaded_;  // by block
    // The values of the blocks that were asked for last.
    std::size_t loaded_first_ = 0;
    std::size_t loaded_end_ = 0;
};

// The texts that a column's numbers count.
class TextReader {
public:
    void open(SegmentFile& file, std::string_view table, std::string_view column);

    // Empty for a number that has none. It stays until the next `open`.
    std::string_view operator[](std::int64_t code) {
        const std::size_t place = static_cast<std::size_t>(code) - first_code_;
        return place < texts_.size() ? texts_[place] : look_up(code);
    }

private:
    std::string_view look_up(std::int64_t code);

    DatasetReader bytes_;
    std::vector<std::vector<std::string_view>> by_block_;
    // Of the block that was asked for last.
    std::span<const std::string_view> texts_;
    std::size_t first_code_ = 0;
};

}  // namespace sluice
