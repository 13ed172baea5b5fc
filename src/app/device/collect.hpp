// `sluice-device collect`: the collector, which runs all the time and without MPI.
#pragma once

#include <string>
#include <vector>

#include "base/log.hpp"

namespace sluice {

// Returns after --count records, or at SIGTERM or SIGINT.
void collect(const std::vector<std::string>& arguments, Log& log);

}  // namespace sluice
