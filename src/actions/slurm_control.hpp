// Cancels one job, and leaves a record of it.
#pragma once

#include <cstdint>
#include <string>

#include "base/zone.hpp"
#include "model/kept_job.hpp"

namespace sluice {

std::string audit_path(const std::string& root);

// Appends a row to that file, and waits until it is on disk.
void audit(const std::string& root, const KeptJob& job, std::string_view event, std::string_view detail,
           const Zone& zone);

// Asks sacct whether this very run is still going.
bool is_still_running(const KeptJob& job);

// Runs scancel, and returns once sacct shows the job as cancelled. Anything else is an Error.
void cancel_and_confirm(const KeptJob& job);

}  // namespace sluice
