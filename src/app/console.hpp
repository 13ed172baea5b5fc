// What depends on the user's terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include "app/command_line.hpp"
#include "engine/run.hpp"
#include "report/terminal.hpp"

namespace sluice {

// A line on standard error that says how far a long run has got, and is wiped at the end.
class ProgressLine {
public:
    // It shows on a terminal or with --progress, and never with --quiet.
    explicit ProgressLine(const CommandLine& line);
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    // For a run to call. It must not outlive this object.
    Progress callback();

private:
    void show(std::uint64_t done_bytes, std::uint64_t total_bytes);

    bool on_terminal_;
    bool enabled_;
    std::chrono::steady_clock::time_point next_;
    bool shown_ = false;
};

// Where the results go, with its width and colours. It is a plain one for a file or a pipe.
Terminal terminal_for(const CommandLine& line);

}  // namespace sluice
