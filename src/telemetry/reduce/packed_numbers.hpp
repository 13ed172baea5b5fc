// Numbers in few bytes. The packer and the unpacker have the same calls, so one function can describe a layout to both.
// No byte of the result is NUL, so that a store can keep it as text.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"
#include "telemetry/reduce/sum_bins.hpp"

namespace sluice {

using BinMember = std::int64_t SumBin::*;

class NumberPacker {
public:
    static constexpr bool reads = false;

    void number(std::int64_t value);
    // Of samples, of which there is at least one.
    void count(std::int64_t value) { number(value); }
    void maybe(Maybe value);
    // It may be `no_time`, and takes fewer bytes the nearer it is to `near_ms`.
    void time(std::int64_t time_ms, std::int64_t near_ms);
    void text(std::string_view text);
    template <class Item>
    void size(const std::vector<Item>& items) {
        number(std::ssize(items));
    }
    // One member of all bins, which takes few bytes if most are as in `like`.
    void column(std::span<const SumBin> bins, BinMember member, std::span<const SumBin> like);

    std::string finish() const;

private:
    void natural(std::uint64_t value);
    void bits(std::span<const std::int64_t> values);

    std::string bytes_;
    std::vector<std::int64_t> values_;
    std::vector<std::int64_t> steps_;
};

// Each call throws an Error if the bytes are not what a packer gave.
class NumberUnpacker {
public:
    static constexpr bool reads = true;

    explicit NumberUnpacker(std::string_view packed);

    template <class Number>
    void number(Number& value) {
        value = static_cast<Number>(take_number());
    }
    void count(std::int64_t& value);
    void maybe(Maybe& value);
    void time(std::int64_t& time_ms, std::int64_t near_ms);
    void text(std::string& text);
    template <class Item>
    void size(std::vector<Item>& items) {
        items.resize(take_size(std::is_same_v<Item, SumBin>));
    }
    void column(std::span<SumBin> bins, BinMember member, std::span<const SumBin> like);

private:
    std::uint8_t take_byte();
    std::uint64_t take_natural();
    std::int64_t take_number();
    std::size_t take_size(bool is_of_bins);
    void take_bits(std::span<SumBin> bins, BinMember member);

    std::string_view rest_;
};

}  // namespace sluice
