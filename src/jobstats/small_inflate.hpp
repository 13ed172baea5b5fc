// An inflater for streams of a few hundred bytes, where a general one spends most of its time building Huffman tables.
// This one visits only the symbols that occur and sizes each table to its longest code. It takes a single compressed
// block with short codes, and declines all else, valid or not, for libdeflate to judge.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sluice {

// Bytes that may be read after the input, and written after the output.
constexpr std::size_t inflate_slack_bytes = 32;

// True if all of `input` is one raw DEFLATE stream that gives exactly `output.size()` bytes.
bool small_inflate(std::span<const std::uint8_t> input, std::span<char> output);

}  // namespace sluice
