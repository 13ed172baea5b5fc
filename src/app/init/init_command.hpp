// `sluice init`: writes a configuration for the site from its nodes and recent jobs, and shows whom it would have
// mailed.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"

namespace sluice {

ExitStatus run_init(const std::vector<std::string>& arguments, Log& log);

}  // namespace sluice
