// Finds the site's configuration, and reads the sections that a run needs.
#pragma once

#include <string>
#include <vector>

#include "app/setup.hpp"

namespace sluice {

// Sets the top level and the sections of the alerts that `line` names, or their defaults if there is no configuration.
void read_config(const CommandLine& line, Setup& setup, Log& log);

// The rest are its parts, which `sluice doctor` tries one at a time.

// The top level of a run without a configuration.
Section default_site();

// Empty if there is no configuration. Another program's config.yaml in the working directory is none.
std::string find_config(const CommandLine& line, Log& log);
// What makes a key of the configuration a section.
std::vector<std::string> section_stems();
// Those that any alert has.
std::vector<Option> all_section_options();
// An Error if the section lacks a key that every run needs.
void require_keys(const AlertSection& alert);

}  // namespace sluice
