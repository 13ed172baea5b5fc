// The tasks of an array that share one record, which slurmdbd keeps as a bitmap.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice {

// "0x3FF" as sacct shows it between brackets: "0-9", or "0-9%2" if `at_once` is 2. Other text stays as it is.
std::string array_range(std::string_view bitmap, std::int64_t at_once);

}  // namespace sluice
