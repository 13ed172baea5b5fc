// Tells sluice's configuration from the config.yaml of another program. A damaged or misspelt file of sluice's is still
// sluice's, so that its fault is reported and the run does not go on with defaults.
#pragma once

#include <string>
#include <vector>

namespace sluice {

// Also true if the file cannot be read, since nothing then shows whose it is.
bool is_sluice_config(const std::string& path, const std::vector<std::string>& section_stems);

}  // namespace sluice
