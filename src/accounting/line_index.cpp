#include "accounting/line_index.hpp"

#include <bit>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accounting/line_index.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sluice::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// One bit for each of 64 bytes that equals `wanted`.
HWY_INLINE std::uint64_t matches(const char* bytes, char wanted) {
    const hn::CappedTag<std::uint8_t, 64> tag;
    const auto pattern = hn::Set(tag, static_cast<std::uint8_t>(wanted));
    std::uint64_t bits = 0;
    for (std::size_t at = 0; at < 64; at += hn::Lanes(tag)) {
        std::uint64_t part = 0;
        const auto vector = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(bytes + at));
        hn::StoreMaskBits(tag, hn::Eq(vector, pattern), reinterpret_cast<std::uint8_t*>(&part));
        bits |= part << at;
    }
    return bits;
}

LineIndex index_line_with(const char* line, char mark, std::uint32_t* positions, std::size_t room) {
    std::size_t marks = 0;
    for (std::uint32_t at = 0;; at += 64) {
        const std::uint64_t newlines = matches(line + at, '\n');
        std::uint64_t bits = matches(line + at, mark) & (newlines - 1) & ~newlines;
        const auto count = static_cast<std::size_t>(std::popcount(bits));
        // Eight at a time, wanted or not: a loop that ends with the bits would be mispredicted on every line.
        for (std::size_t done = 0; done < count && marks + spare_positions <= room; done += 8) {
            for (std::size_t i = 0; i < 8; ++i, bits &= bits - 1) {
                positions[marks + done + i] = at + static_cast<std::uint32_t>(std::countr_zero(bits));
            }
        }
        marks += count;
        if (newlines != 0) return {at + static_cast<std::size_t>(std::countr_zero(newlines)), marks};
    }
}

}  // namespace sluice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice {

HWY_EXPORT(index_line_with);

LineIndex index_line(const char* line, char mark, std::span<std::uint32_t> positions) {
    return HWY_DYNAMIC_DISPATCH(index_line_with)(line, mark, positions.data(), positions.size());
}

}  // namespace sluice
#endif
