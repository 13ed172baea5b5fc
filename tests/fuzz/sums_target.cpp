// A job's packed sums of telemetry, whose bins are its profile, and a store's packed blocks. The first byte picks.
#include <array>

#include "fuzz/target.hpp"
#include "store/packing.hpp"
#include "telemetry/reduce/packed_sums.hpp"

namespace sluice {
namespace {

// What was unpacked packs into bytes without a NUL, and those give the same again. The first round is not compared,
// since it drops the sums that count no sample.
void require_stable(std::string_view bytes, auto repack) {
    const std::string first = repack(bytes);
    require(first.find('\0') == std::string::npos);
    require_no_error([&] {
        const std::string second = repack(first);
        require(repack(second) == second);
    });
}

void read_block(std::string_view bytes) {
    constexpr std::size_t width = 4;
    constexpr std::size_t values = 64;
    static BlockPacker packer;
    static BlockUnpacker unpacker;
    std::array<char, width * values> block{};
    unpacker.unpack(bytes, width, values, block);
    const std::string_view given = bytes.substr(0, std::min(bytes.size() / width, values) * width);
    require(unpacker.unpack(packer.pack(given, width, values), width, values, block));
    require(std::string_view{block.data(), given.size()} == given);
}

}  // namespace

void fuzz(std::string_view bytes) {
    switch (take_choice(bytes, 4)) {
        case 0:
            require_stable(bytes, [](std::string_view packed) { return pack_job(unpack_job(packed)); });
            return require_stable(bytes, counted_part_of);
        case 1: return require_stable(bytes, [](std::string_view packed) { return pack_node(unpack_node(packed)); });
        case 2:
            return require_stable(bytes, [](std::string_view packed) {
                GpuSums sums;
                unpack_samples(packed, sums);
                return pack_samples(sums);
            });
        default: return read_block(bytes);
    }
}

}  // namespace sluice
