#include "app/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "app/run_summary.hpp"
#include "exchange/communicator.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// Under mpirun a rank writes to a pipe, so what matters is where mpirun passes it on to.
bool reaches_terminal() {
    if (!is_launched()) return ::isatty(STDERR_FILENO) != 0;
    std::error_code ignored;
    const std::string target = std::filesystem::read_symlink(fmt::format("/proc/{}/fd/2", ::getppid()), ignored);
    return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
}

}  // namespace

ProgressLine::ProgressLine(const CommandLine& line)
    : on_terminal_{reaches_terminal()},
      enabled_{!line.quiet && (line.progress || on_terminal_)},
      next_{std::chrono::steady_clock::now() + 1s} {}

ProgressLine::~ProgressLine() {
    if (shown_ && on_terminal_) std::fputs("\r\033[K", stderr);
}

Progress ProgressLine::callback() {
    return [this](std::uint64_t done, std::uint64_t total) { show(done, total); };
}

void ProgressLine::show(std::uint64_t done_bytes, std::uint64_t total_bytes) {
    const auto now = std::chrono::steady_clock::now();
    if (!enabled_ || now < next_) return;
    next_ = now + (on_terminal_ ? 0s : 10s);
    shown_ = true;
    // Repeated jobs and overlapping logs take another read, which is not known at the start.
    const std::string share = done_bytes < total_bytes
                                  ? fmt::format(" of {} ({}%)", size_text(total_bytes), 100 * done_bytes / total_bytes)
                                  : "";
    const std::string text = fmt::format("sluice: read {}{}", size_text(done_bytes), share);
    std::fputs((on_terminal_ ? "\r" + text + "\033[K" : text + "\n").c_str(), stderr);
}

Terminal terminal_for(const CommandLine& line) {
    // mpirun gives each rank a terminal, wherever its own output goes.
    return line.output.empty() && !is_launched() ? Terminal::of_standard_output() : Terminal{};
}

}  // namespace sluice
