// `sluice doctor`: tries each part of a run with the run's own code, changes nothing and mails nobody.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"

namespace sluice {

ExitStatus run_doctor(const std::vector<std::string>& arguments, Log& log);

}  // namespace sluice
