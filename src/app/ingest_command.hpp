// `sluice ingest`: adds to a store, removes from it, or verifies it.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"

namespace sluice {

ExitStatus run_ingest(const std::vector<std::string>& arguments, Log& log);

}  // namespace sluice
