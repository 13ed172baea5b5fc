#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/forwarding.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

void say(spdlog::logger& logger, spdlog::level::level_enum level, std::string_view prefix, std::string_view message) {
    if (!logger.should_log(level)) return;
    let_output_be_forwarded();
    logger.log(level, "{}{}", prefix, printable(message));
}

}  // namespace

Log::Log(const std::string& program)
    : logger_{std::make_shared<spdlog::logger>(program, std::make_shared<spdlog::sinks::stderr_sink_mt>())} {
    logger_->set_pattern("%n: %v");
}

void Log::set_level(Level level) {
    logger_->set_level(level == Level::verbose ? spdlog::level::debug
                       : level == Level::quiet ? spdlog::level::warn
                                               : spdlog::level::info);
}

void Log::detail(std::string_view message) {
    say(*logger_, spdlog::level::debug, "", message);
}

void Log::info(std::string_view message) {
    say(*logger_, spdlog::level::info, "", message);
}

void Log::warning(std::string_view message) {
    say(*logger_, spdlog::level::warn, "warning: ", message);
}

void Log::error(std::string_view message) {
    say(*logger_, spdlog::level::err, "error: ", message);
}

}  // namespace sluice
