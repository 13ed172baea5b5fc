#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/text.hpp"

namespace sluice {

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
    logger_->debug("{}", printable(message));
}

void Log::info(std::string_view message) {
    logger_->info("{}", printable(message));
}

void Log::warning(std::string_view message) {
    logger_->warn("warning: {}", printable(message));
}

void Log::error(std::string_view message) {
    logger_->error("error: {}", printable(message));
}

}  // namespace sluice
