// The one exception that ends a run. Its text says what is wrong, where, and what to change.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace sluice {

enum class ExitStatus : std::uint8_t { done = 0, failed = 1, usage = 2, found = 3 };

class Error : public std::runtime_error {
public:
    Error(ExitStatus status, const std::string& message) : std::runtime_error{message}, status_{status} {}
    ExitStatus status() const { return status_; }

private:
    ExitStatus status_;
};

// The reader of a pipe has gone, as `head` does.
class ClosedPipe : public Error {
public:
    explicit ClosedPipe(const std::string& message) : Error{ExitStatus::failed, message} {}
};

// Something outside the command line and the configuration went wrong.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
    throw Error{ExitStatus::failed, fmt::format(format, std::forward<Args>(args)...)};
}

// The command line or the configuration must change.
template <class... Args>
[[noreturn]] void fail_usage(fmt::format_string<Args...> format, Args&&... args) {
    throw Error{ExitStatus::usage, fmt::format(format, std::forward<Args>(args)...)};
}

// A fault of sluice's own, which no input can cause.
inline void require_invariant(bool holds, const char* what) {
    if (!holds) [[unlikely]]
        fail("internal error: {}; please report it", what);
}

}  // namespace sluice
