// `sluice impact`: what changed after users were mailed. It sends and stores nothing.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"

namespace sluice {

ExitStatus run_impact(const std::vector<std::string>& arguments, Log& log);

}  // namespace sluice
