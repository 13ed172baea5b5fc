// `sluice appfile`: from a site description to the files that launch sluice on its hosts and cards.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"

namespace sluice {

ExitStatus run_appfile(const std::vector<std::string>& arguments, Log& log);

}  // namespace sluice
