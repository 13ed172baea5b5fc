#include "jobstats/small_inflate.hpp"

#include <algorithm>
#include <array>
#include <cstring>

// Highway compiles this file once for each instruction set, and picks one at run time. Newer ones shift more quickly.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "jobstats/small_inflate.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sluice::HWY_NAMESPACE {
namespace {

constexpr unsigned longest_code = 11;
constexpr unsigned literal_symbols = 288;
constexpr unsigned distance_symbols = 32;
constexpr unsigned length_code_symbols = 19;

// A table entry: the code's length in bits 0-7, extra bits in 8-12, flags, and the value in 16-31.
constexpr std::uint32_t match_flag = 1U << 13;
constexpr std::uint32_t stop_flag = 1U << 14;  // the end of the block if the value is 0, else an invalid symbol

constexpr std::uint32_t entry_for(unsigned value, unsigned extra_bits = 0, std::uint32_t flags = 0) {
    return value << 16 | flags | extra_bits << 8;
}

// The entries of the literal and length symbols, then those of the distance symbols. RFC 1951, section 3.2.5.
constexpr auto entries = [] {
    std::array<std::uint32_t, literal_symbols + distance_symbols> table{};
    table.fill(entry_for(1, 0, match_flag | stop_flag));
    for (unsigned symbol = 0; symbol < 256; ++symbol) table[symbol] = entry_for(symbol);
    table[256] = entry_for(0, 0, match_flag | stop_flag);
    for (unsigned code = 0, length = 3; code < 28; ++code) {
        const unsigned extra = code < 8 ? 0 : code / 4 - 1;
        table[257 + code] = entry_for(length, extra, match_flag);
        length += 1U << extra;
    }
    table[285] = entry_for(258, 0, match_flag);
    for (unsigned code = 0, distance = 1; code < 30; ++code) {
        const unsigned extra = code < 4 ? 0 : code / 2 - 1;
        table[literal_symbols + code] = entry_for(distance, extra);
        distance += 1U << extra;
    }
    return table;
}();

// Codes are sent first bit first, so a table is indexed by the reversed code.
constexpr auto reversed = [] {
    std::array<std::uint16_t, 1U << longest_code> table{};
    for (unsigned code = 0; code < table.size(); ++code) {
        unsigned mirror = 0;
        for (unsigned bit = 0; bit < longest_code; ++bit) mirror |= (code >> bit & 1U) << (longest_code - 1 - bit);
        table[code] = static_cast<std::uint16_t>(mirror);
    }
    return table;
}();

// Copies whole pieces, and so perhaps more than `size`. That is quicker than a call to memmove.
template <std::size_t Piece>
void copy_in_pieces(void* to, const void* from, std::size_t size) {
    std::size_t done = 0;
    do {
        std::array<char, Piece> piece;
        std::memcpy(piece.data(), static_cast<const char*>(from) + done, Piece);
        std::memcpy(static_cast<char*>(to) + done, piece.data(), Piece);
    } while ((done += Piece) < size);
}

class Bits {
public:
    explicit Bits(std::span<const std::uint8_t> input) : next_{input.data()}, end_{input.data() + input.size()} {}

    // Makes 56 bits available. False once the reader is well past the input's end.
    bool refill() {
        std::uint64_t word = 0;
        std::memcpy(&word, next_, 8);
        bits_ |= word << count_;
        next_ += (63 - count_) >> 3;
        count_ |= 56;
        return next_ <= end_ + 8;
    }

    std::uint64_t peek() const { return bits_; }

    void drop(unsigned count) {
        bits_ >>= count;
        count_ -= count;
    }

    unsigned take(unsigned count) {
        const auto value = static_cast<unsigned>(bits_ & ((std::uint64_t{1} << count) - 1));
        drop(count);
        return value;
    }

    bool is_at_end() const { return next_ - count_ / 8 == end_; }

private:
    const std::uint8_t* next_;
    const std::uint8_t* end_;
    std::uint64_t bits_ = 0;
    unsigned count_ = 0;
};

// A Huffman code, built up symbol by symbol in ascending order and then turned into a look-up table.
template <unsigned Symbols, unsigned Longest>
class Code {
public:
    // A length of 0 is stored too and never read, which spares a branch.
    void add(std::uint32_t entry, unsigned length) {
        by_length_[length][counts_[length]++] = entry | length;
        lengths_ |= 1U << length;
    }

    // False unless the code is complete and short enough.
    bool build() {
        if (lengths_ <= 1 || lengths_ >> (Longest + 1) != 0) return false;
        const auto longest = static_cast<unsigned>(31 - __builtin_clz(lengths_));
        const auto shortest = static_cast<unsigned>(__builtin_ctz(lengths_ & ~1U));
        unsigned space = 0;
        for (unsigned length = 1; length <= Longest; ++length) space += unsigned{counts_[length]} << (Longest - length);
        if (space != 1U << Longest) return false;

        unsigned code = 0;  // in the top bits of `longest_code`
        for (unsigned length = shortest;; ++length) {
            for (unsigned i = 0; i < counts_[length]; ++i, code += 1U << (longest_code - length)) {
                table_[reversed[code]] = by_length_[length][i];
            }
            if (length == longest) break;
            // One more bit: every shorter code now stands at two places.
            copy_in_pieces<64>(&table_[std::size_t{1} << length], table_.data(), sizeof(std::uint32_t) << length);
        }
        mask_ = (1U << longest) - 1;
        return true;
    }

    std::uint32_t take(Bits& bits) const {
        const std::uint32_t entry = table_[bits.peek() & mask_];
        bits.drop(entry & 63);
        return entry;
    }

private:
    std::array<std::uint16_t, 16> counts_{};
    unsigned lengths_ = 0;  // a bit for each length that occurs
    std::uint64_t mask_ = 0;
    // Left uninitialised on purpose: clearing them would cost more than all the rest.
    std::array<std::array<std::uint32_t, Symbols>, 16> by_length_;
    std::array<std::uint32_t, 1U << Longest> table_;
};

struct Codes {
    Code<literal_symbols, longest_code> literals;
    Code<distance_symbols, longest_code> distances;
};

using LengthCode = Code<length_code_symbols, 7>;

bool read_length_code(Bits& bits, unsigned count, LengthCode& code) {
    constexpr std::array<std::uint8_t, length_code_symbols> order{16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    std::uint64_t packed = bits.take(3);
    bits.refill();
    packed |= (bits.peek() & ((std::uint64_t{1} << 3 * (count - 1)) - 1)) << 3;
    bits.drop(3 * (count - 1));
    std::array<std::uint8_t, length_code_symbols> lengths{};
    for (unsigned i = 0; i < length_code_symbols; ++i)
        lengths[order[i]] = static_cast<std::uint8_t>(packed >> 3 * i & 7);
    for (unsigned symbol = 0; symbol < length_code_symbols; ++symbol) code.add(entry_for(symbol), lengths[symbol]);
    return code.build();
}

bool read_codes(Bits& bits, Codes& codes) {
    const unsigned literal_count = 257 + bits.take(5);
    const unsigned total = literal_count + 1 + bits.take(5);
    LengthCode length_code;
    if (literal_count > 286 || total > literal_count + 30) return false;
    if (!read_length_code(bits, 4 + bits.take(4), length_code)) return false;

    const auto add = [&](unsigned symbol, unsigned length) {
        if (symbol < literal_count) {
            codes.literals.add(entries[symbol], length);
        } else {
            codes.distances.add(entries[symbol - literal_count + literal_symbols], length);
        }
    };
    unsigned symbol = 0;
    for (unsigned length = 0; symbol < total;) {
        if (!bits.refill()) return false;
        const unsigned token = length_code.take(bits) >> 16;
        if (token < 16) {
            add(symbol++, length = token);
        } else if (token > 16) {
            symbol += (token == 17 ? 3 : 11) + bits.take(token == 17 ? 3 : 7);
            length = 0;
        } else {
            const unsigned end = symbol + 3 + bits.take(2);
            if (symbol == 0 || end > total) return false;
            while (symbol < end) add(symbol++, length);
        }
    }
    return symbol == total && codes.literals.build() && codes.distances.build();
}

const Codes& fixed_codes() {
    static const Codes codes = [] {
        Codes fixed{};
        for (unsigned symbol = 0; symbol < literal_symbols; ++symbol) {
            fixed.literals.add(entries[symbol], symbol < 144 ? 8 : symbol < 256 ? 9 : symbol < 280 ? 7 : 8);
        }
        for (unsigned code = 0; code < distance_symbols; ++code)
            fixed.distances.add(entries[literal_symbols + code], 5);
        fixed.literals.build();
        fixed.distances.build();
        return fixed;
    }();
    return codes;
}

unsigned take_value(std::uint32_t entry, Bits& bits) {
    return (entry >> 16) + bits.take(entry >> 8 & 31);
}

void copy_match(char* out, std::size_t distance, std::size_t length) {
    const char* from = out - distance;
    if (distance >= 16 || (distance >= length && length <= 16)) {
        copy_in_pieces<16>(out, from, length);
    } else {
        for (std::size_t i = 0; i < length; ++i) out[i] = from[i];
    }
}

bool read_block(Bits bits, const Codes& codes, std::span<char> output) {
    char* out = output.data();
    char* const end = out + output.size();
    while (bits.refill() && out <= end) {
        // A literal and a match take at most 11 + (11 + 5) + (11 + 13) of the 56 bits.
        std::uint32_t entry = codes.literals.take(bits);
        if ((entry & match_flag) == 0) {
            *out++ = static_cast<char>(entry >> 16);
            entry = codes.literals.take(bits);
            if ((entry & match_flag) == 0) {
                *out++ = static_cast<char>(entry >> 16);
                continue;
            }
        }
        if ((entry & stop_flag) != 0) return entry >> 16 == 0 && out == end && bits.is_at_end();
        const std::ptrdiff_t length = take_value(entry, bits);
        entry = codes.distances.take(bits);
        const std::ptrdiff_t distance = take_value(entry, bits);
        if ((entry & stop_flag) != 0 || distance > out - output.data() || length > end - out) return false;
        copy_match(out, static_cast<std::size_t>(distance), static_cast<std::size_t>(length));
        out += length;
    }
    return false;
}

}  // namespace

bool inflate_with(std::span<const std::uint8_t> input, std::span<char> output) {
    constexpr unsigned last_fixed = 0b011;
    constexpr unsigned last_dynamic = 0b101;
    Bits bits{input};
    bits.refill();
    const unsigned kind = bits.take(3);
    if (kind == last_fixed) return read_block(bits, fixed_codes(), output);
    Codes codes;
    return kind == last_dynamic && read_codes(bits, codes) && read_block(bits, codes, output);
}

}  // namespace sluice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice {

HWY_EXPORT(inflate_with);

bool small_inflate(std::span<const std::uint8_t> input, std::span<char> output) {
    return HWY_DYNAMIC_DISPATCH(inflate_with)(input, output);
}

}  // namespace sluice
#endif
