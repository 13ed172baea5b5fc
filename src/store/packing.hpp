// Blocks as HDF5's shuffle and deflate filters leave them, so that any HDF5 library reads what is packed here.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct libdeflate_compressor;
struct libdeflate_decompressor;

namespace sluice {

constexpr int deflate_level = 2;

std::uint64_t block_checksum(std::string_view bytes);

class BlockPacker {
public:
    BlockPacker();

    // `values` are filled up with zeros to `block_values`. The result lasts until the next call.
    std::string_view pack(std::string_view values, std::size_t width, std::size_t block_values);

private:
    std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_;
    std::vector<char> shuffled_;
    std::vector<char> packed_;
};

class BlockUnpacker {
public:
    BlockUnpacker();

    // Fills `values` with the first of the block's. False if `packed` is no such block.
    bool unpack(std::string_view packed, std::size_t width, std::size_t block_values, std::span<char> values);

private:
    std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor_;
    std::vector<char> shuffled_;
};

}  // namespace sluice
