// The headers and sentences of --low-gpu-efficiency and --low-cpu-efficiency.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/section.hpp"
#include "model/remark.hpp"
#include "model/table.hpp"

namespace sluice {

// Such as "the 2nd most".
std::string rank_phrase(std::int64_t rank);

// `is_older` gives those of JDS's manual of 2024.
std::vector<Column> efficiency_columns(bool is_gpu, bool is_older);

// For jobs whose figures are the milliseconds used, the milliseconds held, and whether the first is an upper bound.
Remark efficiency_remark(bool is_gpu, const Section& section);

}  // namespace sluice
