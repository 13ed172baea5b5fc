#include "base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::transform(texts.begin(), texts.end(), pointers.begin(),
                   [](auto& text) { return const_cast<char*>(text.c_str()); });
    return pointers;
}

std::vector<std::string> environment_of(const Command& command) {
    std::vector<std::string> settings = command.environment;
    for (char** entry = environ; *entry; ++entry) {
        const std::string_view text = *entry;
        const std::string_view name = text.substr(0, text.find('=') + 1);
        if (name.ends_with("PASSWORD=")) continue;
        const auto sets_it = [&](const std::string& setting) { return setting.starts_with(name); };
        const auto withholds_it = [&](const std::string& start) { return name.starts_with(start); };
        if (std::none_of(command.environment.begin(), command.environment.end(), sets_it) &&
            std::none_of(command.withheld.begin(), command.withheld.end(), withholds_it))
            settings.emplace_back(text);
    }
    return settings;
}

class Child {
public:
    Child(const Command& command, const File& output, const File& errors) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        if (command.input) {
            ::lseek(command.input->descriptor(), 0, SEEK_SET);
            posix_spawn_file_actions_adddup2(&actions, command.input->descriptor(), STDIN_FILENO);
        }
        posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
        const std::vector<std::string> environment = environment_of(command);
        errno = ::posix_spawnp(&id_, command.arguments[0].c_str(), &actions, nullptr,
                               pointers_to(command.arguments).data(), pointers_to(environment).data());
        const std::string reason = errno == 0 ? "" : system_reason();
        posix_spawn_file_actions_destroy(&actions);
        if (!reason.empty())
            fail("cannot run {}: {}; check PATH, which is short under cron", command.arguments[0], reason);
    }

    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    ~Child() {
        if (has_ended()) return;
        ::kill(id_, SIGKILL);
        ::waitpid(id_, nullptr, 0);
    }

    bool has_ended() { return has_ended_ = has_ended_ || ::waitpid(id_, &status_, WNOHANG) != 0; }
    int status() const { return WIFEXITED(status_) ? WEXITSTATUS(status_) : 128 + WTERMSIG(status_); }

private:
    pid_t id_ = 0;
    int status_ = -1;
    bool has_ended_ = false;
};

std::string start_of(const File& file) {
    std::string text = file.first_bytes(500);
    std::replace(text.begin(), text.end(), '\n', ' ');
    return std::string{trim(text)};
}

}  // namespace

std::string host_name() {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    return name.data();
}

bool is_on_path(const std::string& program) {
    const char* path = std::getenv("PATH");
    for (std::string_view rest = path ? path : "/bin:/usr/bin"; !rest.empty();) {
        if (::access(fmt::format("{}/{}", take_until(rest, ':'), program).c_str(), X_OK) == 0) return true;
    }
    return false;
}

Finished run_command(const Command& command, const Tick& tick) {
    File output = File::temporary();
    const File errors = File::temporary();
    Child child{command, output, errors};
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{command.timeout_s};
    for (auto pause = 1ms; !child.has_ended(); pause = std::min(2 * pause, 20ms)) {
        if (std::chrono::steady_clock::now() > deadline)
            fail("{} did not finish within {} s", command.arguments[0], command.timeout_s);
        tick(0);
        std::this_thread::sleep_for(pause);
    }
    if (child.status() != 0)
        fail("{} failed with status {}: {}", command.arguments[0], child.status(), start_of(errors));
    return {std::move(output), start_of(errors)};
}

}  // namespace sluice
