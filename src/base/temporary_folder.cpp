#include "base/temporary_folder.hpp"

#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"

namespace sluice {
namespace {

std::atomic<int> held_signal = 0;

void hold_signal(int number) {
    held_signal = number;
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
    for (std::size_t i = 0; i < held_signals.size(); ++i) {
        ::sigaction(held_signals[i], nullptr, &actions_before_[i]);
        // As under nohup.
        if (actions_before_[i].sa_handler != SIG_IGN) std::signal(held_signals[i], hold_signal);
    }
    const char* variable = std::getenv("TMPDIR");
    const std::string parent = variable && *variable ? variable : "/tmp";
    path_ = parent + "/sluice-XXXXXX";
    if (::mkdtemp(path_.data())) return;
    const std::string reason = system_reason();
    release_signals();
    fail("cannot make a folder in {}: {}", parent, reason);
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
    release_signals();
}

void TemporaryFolder::release_signals() {
    for (std::size_t i = 0; i < held_signals.size(); ++i) ::sigaction(held_signals[i], &actions_before_[i], nullptr);
    if (const int number = held_signal.exchange(0)) std::raise(number);
}

void TemporaryFolder::throw_if_signalled() {
    if (held_signal != 0) fail("stopped by a signal");
}

}  // namespace sluice
