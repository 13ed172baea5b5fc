#include "store/packing.hpp"

#include <libdeflate.h>
#include <xxhash.h>

#include <new>

namespace sluice {
namespace {

// With the width known, the compiler does this in vectors.
template <std::size_t width>
void unshuffle(const char* __restrict planes, std::size_t block_values, char* __restrict values, std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
        for (std::size_t plane = 0; plane < width; ++plane)
            values[index * width + plane] = planes[plane * block_values + index];
    }
}

}  // namespace

std::uint64_t block_checksum(std::string_view bytes) {
    return XXH3_64bits(bytes.data(), bytes.size());
}

BlockPacker::BlockPacker() : compressor_{libdeflate_alloc_compressor(deflate_level), libdeflate_free_compressor} {
    if (!compressor_) throw std::bad_alloc{};
}

std::string_view BlockPacker::pack(std::string_view values, std::size_t width, std::size_t block_values) {
    shuffled_.assign(block_values * width, 0);
    const std::size_t count = values.size() / width;
    for (std::size_t plane = 0; plane < width; ++plane) {
        char* bytes = shuffled_.data() + plane * block_values;
        for (std::size_t index = 0; index < count; ++index) bytes[index] = values[index * width + plane];
    }
    packed_.resize(libdeflate_zlib_compress_bound(compressor_.get(), shuffled_.size()));
    return {packed_.data(), libdeflate_zlib_compress(compressor_.get(), shuffled_.data(), shuffled_.size(),
                                                     packed_.data(), packed_.size())};
}

BlockUnpacker::BlockUnpacker() : decompressor_{libdeflate_alloc_decompressor(), libdeflate_free_decompressor} {
    if (!decompressor_) throw std::bad_alloc{};
}

bool BlockUnpacker::unpack(std::string_view packed, std::size_t width, std::size_t block_values,
                           std::span<char> values) {
    const std::size_t bytes = block_values * width;
    if (shuffled_.size() < bytes) shuffled_.resize(bytes);
    if (libdeflate_zlib_decompress(decompressor_.get(), packed.data(), packed.size(), shuffled_.data(), bytes,
                                   nullptr) != LIBDEFLATE_SUCCESS)
        return false;
    const auto work = width == 1 ? unshuffle<1> : width == 2 ? unshuffle<2> : width == 4 ? unshuffle<4> : unshuffle<8>;
    work(shuffled_.data(), block_values, values.data(), values.size() / width);
    return true;
}

}  // namespace sluice
