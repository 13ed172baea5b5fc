#include "store/column_reader.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "store/schema.hpp"

namespace sluice {
namespace {

template <class Narrow>
void widen(const char* __restrict bytes, std::span<std::int64_t> values) {
    for (std::size_t index = 0; index < values.size(); ++index) {
        Narrow value = 0;
        std::memcpy(&value, bytes + index * sizeof value, sizeof value);
        values[index] = value;  // NOLINT(bugprone-signed-char-misuse): it is a number
    }
}

}  // namespace

void DatasetReader::open(SegmentFile& file, std::string_view table, std::string_view name) {
    file_ = &file;
    is_missing_ = !file.directory().find(table, name, entry_);
    if (is_missing_) entry_ = {};
    is_loaded_.assign(entry_.blocks.size(), false);
    loaded_first_ = loaded_end_ = 0;
}

std::optional<ValueRange> DatasetReader::range_in(std::size_t chunk) const {
    if (entry_.shape.encoding == DatasetEntry::Encoding::constant)
        return ValueRange{entry_.shape.constant, entry_.shape.constant};
    return entry_.ranges.empty() ? std::nullopt : std::optional{entry_.ranges[chunk]};
}

void DatasetReader::load_blocks(std::size_t first, std::size_t end) {
    const std::vector<Block>& blocks = entry_.blocks;
    if (blocks.empty() || first >= end || end > entry_.shape.count)
        fail_damaged(file_->name(), "has fewer rows than its jobs need");
    const std::size_t width = entry_.shape.width;
    if (capacity_ < entry_.shape.count * width) {
        capacity_ = entry_.shape.count * width;
        values_ = std::make_unique_for_overwrite<char[]>(capacity_);
    }
    const auto is_before = [&](const Block& block) { return block.end <= first; };
    auto index = static_cast<std::size_t>(std::ranges::partition_point(blocks, is_before) - blocks.begin());
    loaded_first_ = loaded_end_ = index == 0 ? 0 : blocks[index - 1].end;
    for (; loaded_end_ < end; loaded_end_ = blocks[index++].end) {
        if (is_loaded_[index]) continue;
        file_->read_block(entry_.shape, blocks[index],
                          {values_.get() + loaded_end_ * width, (blocks[index].end - loaded_end_) * width});
        is_loaded_[index] = true;
    }
}

void DatasetReader::read(std::size_t first, std::span<std::int64_t> values) {
    if (entry_.shape.encoding == DatasetEntry::Encoding::constant)
        return std::fill(values.begin(), values.end(), entry_.shape.constant);
    const char* narrow = load(first, first + values.size());
    switch (entry_.shape.width) {
        case 1: return widen<std::int8_t>(narrow, values);
        case 2: return widen<std::int16_t>(narrow, values);
        case 4: return widen<std::int32_t>(narrow, values);
        default: return widen<std::int64_t>(narrow, values);
    }
}

std::int64_t DatasetReader::at(std::size_t row) {
    std::int64_t value = 0;
    read(row, {&value, 1});
    return value;
}

void TextReader::open(SegmentFile& file, std::string_view table, std::string_view column) {
    bytes_.open(file, table, std::string{column} + text_suffix);
    by_block_.resize(bytes_.entry().first_texts.size());
    for (std::vector<std::string_view>& texts : by_block_) texts.clear();
    texts_ = {};
}

std::string_view TextReader::look_up(std::int64_t code) {
    const std::vector<FirstText>& firsts = bytes_.entry().first_texts;
    const auto after =
        std::ranges::partition_point(firsts, [&](FirstText each) { return std::cmp_less_equal(each.code, code); });
    if (after == firsts.begin()) return {};
    const auto block = static_cast<std::size_t>(after - firsts.begin()) - 1;
    std::vector<std::string_view>& texts = by_block_[block];
    if (texts.empty()) {
        const std::string_view bytes = bytes_.bytes(firsts[block].offset, bytes_.entry().blocks[block].end);
        for (std::size_t begin = 0, end = 0; (end = bytes.find('\0', begin)) != std::string_view::npos; begin = end + 1)
            texts.push_back(bytes.substr(begin, end - begin));
    }
    texts_ = texts;
    first_code_ = firsts[block].code;
    const std::size_t place = static_cast<std::size_t>(code) - first_code_;
    return place < texts.size() ? texts[place] : std::string_view{};
}

}  // namespace sluice
