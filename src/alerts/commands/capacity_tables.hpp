// The tables of `sluice capacity`, and their notes.
#pragma once

#include <span>

#include "alerts/commands/capacity_hours.hpp"
#include "model/finding.hpp"

namespace sluice {

// The sizes that a buyer can choose from: of a GPU, or for each CPU.
std::span<const std::int64_t> memory_sizes_gib(Resource resource);

struct CapacityReport {
    Resource resource;
    const CapacityRows& hours;
    const CapacityGrouping& grouping;
    Window span;
    const CapacityInput& input;

    // Each fills in the title, table and notes.
    void write_hours(Finding& finding) const;
    void write_memory(Finding& finding) const;
};

}  // namespace sluice
