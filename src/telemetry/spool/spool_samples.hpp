// A spool as telemetry: its records handed to a Reducer.
#pragma once

#include <cstdint>

#include "base/file.hpp"
#include "telemetry/reduce/reducer.hpp"

namespace sluice {

// Damage is rejected with its place. A gap adds no sample.
void reduce_spool(const File& file, Reducer& reducer, const Tick& tick, std::size_t newest_segments = SIZE_MAX);

}  // namespace sluice
