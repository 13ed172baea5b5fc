// A line on standard error that says how far a long run has got, and is wiped at the end.
#pragma once

#include <chrono>
#include <cstdint>

namespace sluice {

class ProgressLine {
public:
    // Unless `forced`, it shows only on a terminal.
    explicit ProgressLine(bool forced);
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    void show(std::uint64_t done_bytes, std::uint64_t total_bytes);

private:
    bool on_terminal_;
    bool enabled_;
    std::chrono::steady_clock::time_point next_;
    bool shown_ = false;
};

}  // namespace sluice
