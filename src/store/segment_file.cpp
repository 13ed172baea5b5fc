#include "store/segment_file.hpp"

#include <xxhash.h>

#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "store/format1.hpp"

namespace sluice {
namespace {

constexpr std::string_view wrong_checksum = "is damaged: its checksum is wrong";

}  // namespace

void SegmentFile::open(const InputPath& input, const Segment& segment) {
    std::error_code error;
    if (std::filesystem::status(input.path, error).type() == std::filesystem::file_type::not_found)
        fail_damaged(input.name, "is missing");
    file_ = input.open();
    if (std::cmp_not_equal(file_->size(), segment.bytes) || segment.directory_bytes > segment.bytes)
        fail_damaged(name(), "is damaged: its size is not the one in the manifest");

    converted_.reset();
    if (segment.has_format_1()) {
        check_whole_file(segment);
        ConvertedSegment converted = convert_format_1(input, static_cast<std::size_t>(segment.rows));
        directory_bytes_ = std::move(converted.directory);
        converted_ = std::move(converted.values);
    } else {
        directory_bytes_.resize(static_cast<std::size_t>(segment.directory_bytes));
        file_->read_at(static_cast<std::uint64_t>(segment.directory_offset), directory_bytes_);
        if (checksum_of(directory_bytes_) != segment.directory_checksum) fail_damaged(name(), wrong_checksum);
    }
    directory_.read(directory_bytes_, name());
    if (directory_.chunk_ends().empty() || std::cmp_not_equal(directory_.chunk_ends().back(), segment.rows))
        fail_damaged(name(), "has other rows than the manifest says");
}

void SegmentFile::check_whole_file(const Segment& segment) const {
    const std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> state{XXH3_createState(), XXH3_freeState};
    if (!state) throw std::bad_alloc{};
    XXH3_64bits_reset(state.get());
    std::vector<char> piece(std::size_t{256} << 10);
    for (std::size_t offset = 0, size = 0; (size = file_->read_at(offset, piece)) > 0; offset += size)
        XXH3_64bits_update(state.get(), piece.data(), size);
    if (checksum_text(XXH3_64bits_digest(state.get())) != segment.checksum) fail_damaged(name(), wrong_checksum);
}

void SegmentFile::read_checked(std::size_t offset, std::span<char> bytes, std::uint64_t checksum) const {
    if (converted_) {
        converted_->copy(bytes.data(), bytes.size(), offset);
    } else if (file_->read_at(offset, bytes) != bytes.size() ||
               block_checksum({bytes.data(), bytes.size()}) != checksum) {
        fail_damaged(name(), wrong_checksum);
    }
}

void SegmentFile::read_block(const DatasetEntry::Shape& shape, const Block& block, std::span<char> values) {
    if (shape.encoding == DatasetEntry::Encoding::plain) return read_checked(block.offset, values, block.checksum);
    if (packed_.size() < block.bytes) packed_.resize(block.bytes);
    read_checked(block.offset, {packed_.data(), block.bytes}, block.checksum);
    if (!unpacker_.unpack({packed_.data(), block.bytes}, shape.width, shape.block_values, values))
        fail_damaged(name(), "is damaged: a block does not inflate");
}

}  // namespace sluice
