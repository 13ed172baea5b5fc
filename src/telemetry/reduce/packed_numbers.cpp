#include "telemetry/reduce/packed_numbers.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/error.hpp"
#include "model/profile.hpp"
#include "telemetry/records.hpp"

namespace sluice {
namespace {

// What opens a column. A greater number is `patched` plus how many bins differ from those that it is like.
enum ColumnForm : std::uint8_t { all_zero, all_same, as_bits, as_steps, patched };
constexpr std::int64_t most_patches = 3;

// Zeros are common, so each byte is flipped by this, and only the rare 0 and 1 that result take two bytes.
constexpr std::uint8_t byte_mask = 0xd5;
constexpr char escape_byte = 1;

// Differences wrap around, so that any numbers can be packed.
std::int64_t wrapped_sum(std::int64_t a, std::uint64_t b) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + b);
}

std::uint64_t distance_up(std::int64_t from, std::int64_t to) {
    return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}

// Each value is the least plus a number of `width` bits times the unit.
struct BitFrame {
    std::int64_t least = 0;
    std::uint64_t unit = 0;
    int width = 0;

    explicit BitFrame(std::span<const std::int64_t> values) : least{std::ranges::min(values)} {
        for (auto value = values.begin(); value != values.end() && unit != 1; ++value)
            unit = std::gcd(unit, distance_up(least, *value));
        if (unit > 0) width = static_cast<int>(std::bit_width(distance_up(least, std::ranges::max(values)) / unit));
    }
};

void require_sound(bool is_sound) {
    if (!is_sound) fail("a job's sums of telemetry are damaged; are all binaries from one release?");
}

}  // namespace

void NumberPacker::natural(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_.push_back(static_cast<char>(value | 0x80));
    bytes_.push_back(static_cast<char>(value));
}

void NumberPacker::number(std::int64_t value) {
    natural(static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63));
}

void NumberPacker::maybe(Maybe value) {
    natural(value ? static_cast<std::uint64_t>(*value) + 1 : 0);
}

void NumberPacker::time(std::int64_t time_ms, std::int64_t near_ms) {
    if (time_ms == no_time) return number(0);
    const auto apart_ms = static_cast<std::int64_t>(distance_up(near_ms == no_time ? 0 : near_ms, time_ms));
    number(apart_ms >= 0 ? wrapped_sum(apart_ms, 1) : apart_ms);
}

void NumberPacker::text(std::string_view text) {
    number(std::ssize(text));
    bytes_.append(text);
}

void NumberPacker::bits(std::span<const std::int64_t> values) {
    const BitFrame frame{values};
    number(frame.least);
    natural(frame.unit);
    if (frame.unit == 0) return;
    natural(static_cast<std::uint64_t>(frame.width));
    Wide held = 0;
    int held_bits = 0;
    for (const std::int64_t value : values) {
        held |= Wide{distance_up(frame.least, value) / frame.unit} << held_bits;
        for (held_bits += frame.width; held_bits >= 8; held_bits -= 8, held >>= 8)
            bytes_.push_back(static_cast<char>(held));
    }
    if (held_bits > 0) bytes_.push_back(static_cast<char>(held));
}

void NumberPacker::column(std::span<const SumBin> bins, BinMember member, std::span<const SumBin> like) {
    values_.clear();
    steps_.clear();
    std::int64_t patches = like.size() == bins.size() ? 0 : most_patches + 1;
    for (std::size_t place = 0; place < bins.size(); ++place) {
        if (place > 0) steps_.push_back(static_cast<std::int64_t>(distance_up(values_.back(), bins[place].*member)));
        values_.push_back(bins[place].*member);
        if (patches <= most_patches && like[place].*member != values_.back()) ++patches;
    }
    const bool is_level = std::ranges::all_of(steps_, [](std::int64_t step) { return step == 0; });
    if (patches == 0) return natural(patched);
    if (is_level) {
        natural(values_.front() == 0 ? all_zero : all_same);
        if (values_.front() != 0) number(values_.front());
    } else if (patches <= most_patches) {
        natural(static_cast<std::uint64_t>(patched + patches));
        for (std::size_t place = 0; place < bins.size(); ++place) {
            if (like[place].*member == values_[place]) continue;
            natural(place);
            number(values_[place]);
        }
    } else if (BitFrame{steps_}.width < BitFrame{values_}.width) {
        natural(as_steps);
        number(values_.front());
        bits(steps_);
    } else {
        natural(as_bits);
        bits(values_);
    }
}

std::string NumberPacker::finish() const {
    std::string packed;
    packed.reserve(bytes_.size() + bytes_.size() / 32);
    for (const char byte : bytes_) {
        const auto flipped = static_cast<std::uint8_t>(static_cast<std::uint8_t>(byte) ^ byte_mask);
        if (flipped <= 1) packed.push_back(escape_byte);
        packed.push_back(static_cast<char>(flipped <= 1 ? flipped + 1 : flipped));
    }
    return packed;
}

NumberUnpacker::NumberUnpacker(std::string_view packed) : rest_{packed} {}

std::uint8_t NumberUnpacker::take_byte() {
    const std::size_t size = rest_.starts_with(escape_byte) ? 2 : 1;
    require_sound(size <= rest_.size());
    const auto flipped = static_cast<std::uint8_t>(size == 1 ? rest_[0] : rest_[1] - 1);
    rest_.remove_prefix(size);
    return flipped ^ byte_mask;
}

std::uint64_t NumberUnpacker::take_natural() {
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        require_sound(shift < 64);
        const std::uint8_t byte = take_byte();
        value |= std::uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80) return value;
    }
}

std::int64_t NumberUnpacker::take_number() {
    const std::uint64_t value = take_natural();
    return static_cast<std::int64_t>(value >> 1 ^ (0 - (value & 1)));
}

// Any other item takes a byte at least.
std::size_t NumberUnpacker::take_size(bool is_of_bins) {
    const std::int64_t size = take_number();
    require_sound(size >= 0 &&
                  size <= (is_of_bins ? std::max(most_profile_bins, most_recent_bins) : std::ssize(rest_)));
    return static_cast<std::size_t>(size);
}

void NumberUnpacker::count(std::int64_t& value) {
    // So that the counts of all signals can be added up.
    constexpr std::int64_t most = std::int64_t{1} << 48;
    value = take_number();
    require_sound(value > 0 && value <= most);
}

void NumberUnpacker::maybe(Maybe& value) {
    const std::uint64_t code = take_natural();
    value = code == 0 ? Maybe{} : Maybe{static_cast<std::int64_t>(code - 1)};
}

void NumberUnpacker::time(std::int64_t& time_ms, std::int64_t near_ms) {
    const std::int64_t code = take_number();
    const auto apart_ms = static_cast<std::uint64_t>(code > 0 ? code - 1 : code);
    time_ms = code == 0 ? no_time : wrapped_sum(near_ms == no_time ? 0 : near_ms, apart_ms);
}

void NumberUnpacker::text(std::string& text) {
    text.resize(take_size(false));
    for (char& each : text) each = static_cast<char>(take_byte());
}

void NumberUnpacker::take_bits(std::span<SumBin> bins, BinMember member) {
    const std::int64_t least = take_number();
    const std::uint64_t unit = take_natural();
    const std::uint64_t width = unit == 0 ? 0 : take_natural();
    require_sound(width <= 64);
    Wide held = 0;
    std::uint64_t held_bits = 0;
    for (SumBin& bin : bins) {
        for (; held_bits < width; held_bits += 8) held |= Wide{take_byte()} << held_bits;
        bin.*member = wrapped_sum(least, static_cast<std::uint64_t>(held & ((Wide{1} << width) - 1)) * unit);
        held >>= width;
        held_bits -= width;
    }
}

void NumberUnpacker::column(std::span<SumBin> bins, BinMember member, std::span<const SumBin> like) {
    const std::uint64_t form = take_natural();
    if (form == all_zero || form == all_same) {
        const std::int64_t value = form == all_zero ? 0 : take_number();
        for (SumBin& bin : bins) bin.*member = value;
    } else if (form == as_bits) {
        take_bits(bins, member);
    } else if (form == as_steps) {
        bins.front().*member = take_number();
        take_bits(bins.subspan(1), member);
        for (std::size_t place = 1; place < bins.size(); ++place)
            bins[place].*member = wrapped_sum(bins[place - 1].*member, static_cast<std::uint64_t>(bins[place].*member));
    } else {
        require_sound(like.size() == bins.size());
        for (std::size_t place = 0; place < bins.size(); ++place) bins[place].*member = like[place].*member;
        for (std::uint64_t patch = patched; patch < form; ++patch) {
            const std::uint64_t place = take_natural();
            require_sound(place < bins.size());
            bins[place].*member = take_number();
        }
    }
}

}  // namespace sluice
