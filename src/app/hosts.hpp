// Where a command's host ranks come from: the launcher if there is one, and else threads.
#pragma once

#include <functional>

#include "app/command_line.hpp"
#include "exchange/link.hpp"

namespace sluice {

// Calls `lead` with a link to the hosts, and notes any threads in the request. They have ended by the return.
void lead_hosts(Link& launched, const CommandLine& line, Request& request, Log& log,
                const std::function<void(Link&)>& lead);

}  // namespace sluice
