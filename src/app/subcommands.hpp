// The commands of `sluice`, in one table that both the help and the dispatch read.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "engine/request.hpp"

namespace sluice {

struct Subcommand {
    std::string_view name;
    std::string_view help;  // one line
    // Gets the arguments after the name, on every rank and before MPI has started. An Error that it throws is logged.
    ExitStatus (*run)(const std::vector<std::string>& arguments, Log& log);  // null for one that is a Session
    Task task = Task::alerts;
};

std::span<const Subcommand> subcommands();

}  // namespace sluice
