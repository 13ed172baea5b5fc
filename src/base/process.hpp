// Runs another program, found on PATH, with an argument vector and no shell.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace sluice {

struct Command {
    std::vector<std::string> arguments;
    std::vector<std::string> environment = {};  // NAME=value, added to this process's, less its passwords
    std::int64_t timeout_s = 60;
    std::vector<std::string> withheld = {};  // this process's variables that begin so are not passed on
    const File* input = nullptr;             // read from its start; none: /dev/null
};

struct Finished {
    File output;         // a temporary file
    std::string errors;  // the start of its standard error, on one line
};

std::string host_name();

bool is_on_path(const std::string& program);

// An Error, with what the program said, unless it exits with 0 in time. It is killed if this throws.
Finished run_command(const Command& command, const Tick& tick);

}  // namespace sluice
