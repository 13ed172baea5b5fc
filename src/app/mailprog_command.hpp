// `sluice mailprog`, Slurm's MailProg. It leaves the notice to a worker in the background, and returns.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"

namespace sluice {

ExitStatus run_mailprog(const std::vector<std::string>& arguments, Log& log);

}  // namespace sluice
