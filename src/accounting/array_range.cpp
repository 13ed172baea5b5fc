#include "accounting/array_range.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <vector>

namespace sluice {
namespace {

std::vector<std::size_t> set_bits(std::string_view digits) {
    std::vector<std::size_t> bits;
    for (std::size_t place = 0; place < digits.size(); ++place) {
        const char* digit = &digits[digits.size() - 1 - place];
        unsigned value = 0;
        std::from_chars(digit, digit + 1, value, 16);
        for (unsigned bit = 0; bit < 4; ++bit) {
            if ((value >> bit & 1U) != 0) bits.push_back(4 * place + bit);
        }
    }
    return bits;
}

std::string list_of(const std::vector<std::size_t>& tasks) {
    // sacct shows a stride only from this many tasks on.
    if (tasks.size() > 5 && tasks.back() - tasks.front() > 10) {
        const std::size_t stride = tasks[1] - tasks[0];
        const auto is_off = [&](std::size_t a, std::size_t b) { return b - a != stride; };
        if (stride > 1 && std::adjacent_find(tasks.begin(), tasks.end(), is_off) == tasks.end()) {
            return fmt::format("{}-{}:{}", tasks.front(), tasks.back(), stride);
        }
    }
    std::string list;
    for (std::size_t first = 0, last = 0; first < tasks.size(); first = ++last) {
        while (last + 1 < tasks.size() && tasks[last + 1] == tasks[last] + 1) ++last;
        list += fmt::format("{}{}", first == 0 ? "" : ",", tasks[first]);
        if (last > first) list += fmt::format("-{}", tasks[last]);
    }
    return list;
}

}  // namespace

std::string array_range(std::string_view bitmap, std::int64_t at_once) {
    if (!bitmap.starts_with("0x")) return std::string{bitmap};
    const std::string list = list_of(set_bits(bitmap.substr(2)));
    return at_once > 0 ? fmt::format("{}%{}", list, at_once) : list;
}

}  // namespace sluice
