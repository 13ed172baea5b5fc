#include "store/segment_image.hpp"

#include <hdf5.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "store/hdf5.hpp"
#include "store/schema.hpp"

namespace sluice {
namespace {

using Encoding = DatasetEntry::Encoding;

// Of a deflated block, which HDF5 calls a chunk. Smaller ones pack worse, and larger ones cost more to get one job
// from.
constexpr std::size_t packed_numbers = 4096;
constexpr std::size_t packed_text_bytes = 32768;

ValueRange range_among(std::span<const std::int64_t> values) {
    ValueRange range{values.empty() ? 0 : values[0], values.empty() ? 0 : values[0]};
    for (const std::int64_t value : values) range = {std::min(range.least, value), std::max(range.most, value)};
    return range;
}

template <class Narrow>
bool narrow_to(std::span<const std::int64_t> values, ValueRange range, std::string& bytes, std::size_t& width) {
    if (!std::in_range<Narrow>(range.least) || !std::in_range<Narrow>(range.most)) return false;
    width = sizeof(Narrow);
    bytes.resize(values.size() * sizeof(Narrow));
    char* place = bytes.data();
    for (const std::int64_t value : values) {
        const auto narrow = static_cast<Narrow>(value);
        std::memcpy(place, &narrow, sizeof narrow);
        place += sizeof narrow;
    }
    return true;
}

hid_t type_of(const SegmentImage::Dataset& dataset) {
    const std::size_t width = dataset.entry.shape.width;
    if (dataset.is_text) return H5T_STD_U8LE;
    return width == 1 ? H5T_STD_I8LE : width == 2 ? H5T_STD_I16LE : width == 4 ? H5T_STD_I32LE : H5T_STD_I64LE;
}

Hdf5Handle create_dataset(const Hdf5Handle& group, const SegmentImage::Dataset& dataset) {
    const DatasetEntry::Shape& shape = dataset.entry.shape;
    const hsize_t count = shape.count;
    const Hdf5Handle space = group.hold(H5Screate_simple(1, &count, nullptr));
    const Hdf5Handle options = group.hold(H5Pcreate(H5P_DATASET_CREATE));
    if (shape.encoding == Encoding::constant) {
        group.check(H5Pset_fill_value(options.id(), H5T_NATIVE_INT64, &shape.constant));
    } else if (shape.encoding == Encoding::deflated) {
        const hsize_t chunk = shape.block_values;
        group.check(H5Pset_chunk(options.id(), 1, &chunk));
        group.check(H5Pset_shuffle(options.id()));
        group.check(H5Pset_deflate(options.id(), deflate_level));
    }
    return group.hold(H5Dcreate2(group.id(), dataset.name.c_str(), type_of(dataset), space.id(), H5P_DEFAULT,
                                 options.id(), H5P_DEFAULT));
}

// Its blocks' offsets become those in the file.
void write_dataset(const Hdf5Handle& group, SegmentImage::Dataset& dataset) {
    const Hdf5Handle handle = create_dataset(group, dataset);
    std::vector<Block>& blocks = dataset.entry.blocks;
    if (blocks.empty()) return;
    if (dataset.entry.shape.encoding == Encoding::plain) {
        handle.check(H5Dwrite(handle.id(), type_of(dataset), H5S_ALL, H5S_ALL, H5P_DEFAULT, dataset.bytes.data()));
        for (Block& block : blocks) block.offset += H5Dget_offset(handle.id());
        return;
    }
    hsize_t first = 0;
    for (Block& block : blocks) {
        handle.check(H5Dwrite_chunk(handle.id(), H5P_DEFAULT, 0, &first, block.bytes, &dataset.bytes[block.offset]));
        haddr_t offset = 0;
        unsigned skipped_filters = 0;
        hsize_t size = 0;
        handle.check(H5Dget_chunk_info_by_coord(handle.id(), &first, &skipped_filters, &offset, &size));
        block.offset = offset;
        first = block.end;
    }
}

void stamp(const Hdf5Handle& group, const char* name, std::int64_t value) {
    const Hdf5Handle space = group.hold(H5Screate(H5S_SCALAR));
    const Hdf5Handle attribute =
        group.hold(H5Acreate2(group.id(), name, H5T_STD_I64LE, space.id(), H5P_DEFAULT, H5P_DEFAULT));
    group.check(H5Awrite(attribute.id(), H5T_NATIVE_INT64, &value));
}

}  // namespace

void SegmentImage::encode(Dataset& dataset, std::string_view values, const std::vector<std::size_t>& plain_ends) {
    DatasetEntry::Shape& shape = dataset.entry.shape;
    const auto add_block = [&](std::size_t end, std::string_view bytes) {
        dataset.entry.blocks.push_back({end, dataset.bytes.size(), bytes.size(), block_checksum(bytes)});
        dataset.bytes.append(bytes);
    };
    const auto part = [&](std::size_t first, std::size_t end) {
        return values.substr(first * shape.width, (end - first) * shape.width);
    };
    if (shape.count == 0) {
        shape.encoding = Encoding::plain;
    } else if (shape.encoding == Encoding::plain) {
        std::size_t first = 0;
        for (const std::size_t end : plain_ends) add_block(end, part(std::exchange(first, end), end));
    } else {
        shape.block_values = std::min(shape.count, dataset.is_text ? packed_text_bytes : packed_numbers);
        for (std::size_t first = 0; first < shape.count; first += shape.block_values) {
            const std::size_t end = std::min(shape.count, first + shape.block_values);
            add_block(end, packer_.pack(part(first, end), shape.width, shape.block_values));
        }
    }
}

void SegmentImage::encode_numbers(Dataset& dataset, std::span<const std::int64_t> values, ValueRange range,
                                  Encoding encoding) {
    DatasetEntry::Shape& shape = dataset.entry.shape;
    shape = {encoding, values.size()};
    if (encoding == Encoding::ranged) return;
    const std::span<const std::int64_t> kept = range.is_constant() ? values.first(0) : values;
    if (!narrow_to<std::int8_t>(kept, range, narrow_, shape.width) &&
        !narrow_to<std::int16_t>(kept, range, narrow_, shape.width) &&
        !narrow_to<std::int32_t>(kept, range, narrow_, shape.width))
        narrow_to<std::int64_t>(kept, range, narrow_, shape.width);
    if (values.empty() || !range.is_constant()) return encode(dataset, narrow_, chunk_ends_);
    shape.encoding = Encoding::constant;
    shape.constant = range.least;
    dataset.entry.ranges.clear();
}

void SegmentImage::add_job_column(const char* table, std::string name, std::span<const std::int64_t> values,
                                  Encoding encoding) {
    datasets_.push_back({table, std::move(name)});
    ValueRange all{values[0], values[0]};
    std::size_t first = 0;
    for (const std::size_t end : chunk_ends_) {
        const ValueRange range = range_among(values.subspan(first, end - first));
        datasets_.back().entry.ranges.push_back(range);
        all = {std::min(all.least, range.least), std::max(all.most, range.most)};
        first = end;
    }
    encode_numbers(datasets_.back(), values, all, encoding);
}

void SegmentImage::add_column(const char* table, std::string name, std::span<const std::int64_t> values) {
    datasets_.push_back({table, std::move(name)});
    encode_numbers(datasets_.back(), values, range_among(values), Encoding::deflated);
}

void SegmentImage::add_texts(const char* table, std::string name, std::string_view texts, Encoding encoding) {
    datasets_.push_back({table, std::move(name), true});
    Dataset& dataset = datasets_.back();
    dataset.entry.shape = {encoding, texts.size()};
    encode(dataset, texts, {texts.size()});
    FirstText next;
    for (const Block& block : dataset.entry.blocks) {
        dataset.entry.first_texts.push_back(next);
        for (std::size_t end = 0; (end = texts.find('\0', next.offset)) < block.end;) next = {next.code + 1, end + 1};
    }
}

std::string SegmentImage::finish(const std::string& file, Segment& segment) {
    const auto lock = lock_hdf5();
    const Hdf5Handle root = Hdf5Handle::in_memory(file);
    std::map<std::string_view, Hdf5Handle> groups;
    DirectoryWriter directory{chunk_ends_};
    for (Dataset& dataset : datasets_) {
        if (!groups.contains(dataset.table)) {
            groups.emplace(dataset.table,
                           root.hold(H5Gcreate2(root.id(), dataset.table, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
        }
        if (dataset.entry.shape.encoding != Encoding::ranged) write_dataset(groups.at(dataset.table), dataset);
        directory.add(dataset.table, dataset.name, dataset.entry);
        std::string{}.swap(dataset.bytes);
    }
    stamp(groups.at(measures_table), "derivation_version", segment.derivation);
    stamp(groups.at(measures_table), "threads_per_core", segment.threads_per_core.value_or(unknown_value));

    Dataset listing{"", "directory", true};
    listing.entry.shape = {Encoding::plain, directory.bytes().size()};
    encode(listing, directory.bytes(), {directory.bytes().size()});
    write_dataset(root, listing);
    const Block& block = listing.entry.blocks.front();
    segment.directory_offset = static_cast<std::int64_t>(block.offset);
    segment.directory_bytes = static_cast<std::int64_t>(block.bytes);
    segment.directory_checksum = checksum_text(block.checksum);
    return root.image();
}

}  // namespace sluice
