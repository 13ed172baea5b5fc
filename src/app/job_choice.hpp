// The window and the filters of a command line.
#pragma once

#include "app/command_line.hpp"

namespace sluice {

// Unknown if the option was not given. Of a period it is the first moment.
Maybe time_option(std::string_view name, const std::string& text, const Zone& zone, std::int64_t now);

// Without renamings. `is_live` says that the jobs will come from sacct.
Selection choose_jobs(const CommandLine& line, const AlertContext& context, bool is_live);

}  // namespace sluice
