// Refuses options that contradict each other, or that the command would ignore.
#pragma once

#include "app/command_line.hpp"

namespace sluice {

void check_command_line(const CommandLine& line);

}  // namespace sluice
