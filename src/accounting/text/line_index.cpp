#include "accounting/text/line_index.hpp"

#include <bit>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accounting/text/line_index.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sluice::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// One bit for each of 64 bytes that passes a test against `limit`.
template <class Test>
HWY_INLINE std::uint64_t bits_of(const char* bytes, char limit, Test test) {
    const HWY_CAPPED(std::uint8_t, 64) tag;
    const auto limits = hn::Set(tag, static_cast<std::uint8_t>(limit));
    std::uint64_t bits = 0;
    for (std::size_t at = 0; at < 64; at += hn::Lanes(tag)) {
        std::uint64_t part = 0;
        const auto vector = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(bytes + at));
        hn::StoreMaskBits(tag, test(vector, limits), reinterpret_cast<std::uint8_t*>(&part));
        bits |= part << at;
    }
    return bits;
}

struct Equal {
    template <class Vector>
    HWY_INLINE auto operator()(Vector a, Vector b) const {
        return hn::Eq(a, b);
    }
};

struct NotAbove {
    template <class Vector>
    HWY_INLINE auto operator()(Vector a, Vector b) const {
        return hn::Eq(hn::Min(a, b), a);
    }
};

// Four at a time, wanted or not: a loop that ends with the bits would be mispredicted on every line.
HWY_INLINE void write_positions(std::uint64_t bits, std::uint32_t first, std::uint32_t* positions) {
    for (; bits != 0; positions += 4) {
        for (std::size_t i = 0; i < 4; ++i, bits &= bits - 1) {
            positions[i] = first + static_cast<std::uint32_t>(std::countr_zero(bits));
            // Keeps the compiler from gathering the four in a vector, which takes more instructions than it saves.
            asm("" : : : "memory");
        }
    }
}

LineIndex index_line_with(const char* line, char mark, std::uint32_t* positions, std::size_t room) {
    // Their other neighbours are out of sight.
    constexpr std::uint64_t first_and_last = std::uint64_t{1} << 63 | 1;
    std::size_t marks = 0;
    std::uint64_t low_bytes = 0;
    std::uint64_t padding = 0;
    for (std::uint32_t at = 0;; at += 64) {
        std::uint64_t bits = bits_of(line + at, mark, Equal{});
        std::uint64_t newlines = 0;
        // LF is such a byte too, and most of a line has none.
        if (const std::uint64_t low = bits_of(line + at, '"', NotAbove{}); low != 0) {
            newlines = bits_of(line + at, '\n', Equal{});
            const std::uint64_t in_line = (newlines - 1) & ~newlines;
            bits &= in_line;
            low_bytes |= low & in_line;
            padding |= low & in_line & (bits << 1 | (bits | newlines) >> 1 | first_and_last);
        }
        if (marks + spare_positions <= room) write_positions(bits, at, positions + marks);
        marks += static_cast<std::size_t>(std::popcount(bits));
        if (newlines != 0)
            return {at + static_cast<std::uint32_t>(std::countr_zero(newlines)), low_bytes != 0, padding != 0, marks};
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
