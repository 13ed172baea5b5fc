// The command line and the configuration, checked and turned into what the engine is asked to do.
#pragma once

#include <cstdint>

#include "app/command_line.hpp"
#include "app/job_choice.hpp"
#include "base/log.hpp"
#include "config/section.hpp"
#include "engine/request.hpp"

namespace sluice {

struct Setup {
    Section site;  // its file is empty if there is no configuration
    std::int64_t now = 0;
    Request request;
    std::vector<Col> job_columns = {};  // of `sluice jobs --columns`
};

Setup make_setup(const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log);

// With a top level that has been read already, and with these sections.
Setup setup_with(Section site, const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log,
                 std::vector<AlertSection> alerts = {});

}  // namespace sluice
