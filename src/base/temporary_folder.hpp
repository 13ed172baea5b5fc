// A folder in TMPDIR that only this user can enter, and that goes with all that it holds. There is one at a time.
//
// While it lives, SIGINT, SIGTERM and SIGHUP are held back. They take effect once the folder is gone, so its user must
// call `throw_if_signalled` often.
#pragma once

#include <array>
#include <csignal>
#include <string>

namespace sluice {

class TemporaryFolder {
public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    const std::string& path() const { return path_; }

    static void throw_if_signalled();

private:
    static constexpr std::array held_signals{SIGINT, SIGTERM, SIGHUP};

    void release_signals();

    std::string path_;
    std::array<struct sigaction, held_signals.size()> actions_before_{};
};

}  // namespace sluice
