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

// Its parts, for trying them one at a time.

// Empty if there is no configuration. Another program's config.yaml in the working directory is none.
std::string find_config(const CommandLine& line, Log& log);
// What makes a key of the configuration a section.
std::vector<std::string> section_stems();
// Those that any alert has.
std::vector<Option> all_section_options();
// An Error if the section lacks a key that every run needs.
void require_keys(const AlertSection& order);
// With a top level that has been read already, and with these sections.
Setup setup_with(Section site, const CommandLine& line, const Zone& zone, std::int64_t clock, Log& log,
                 std::vector<AlertSection> orders = {});

}  // namespace sluice
