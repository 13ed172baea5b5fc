// Messages for the administrator, on standard error, one line each. Control characters are shown, not sent.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace spdlog {
class logger;
}

namespace sluice {

class Log {
public:
    enum class Level { verbose, normal, quiet };

    explicit Log(const std::string& program);
    void set_level(Level level);

    void detail(std::string_view message);
    void info(std::string_view message);
    void warning(std::string_view message);
    void error(std::string_view message);

private:
    std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace sluice
