// Looks at one job, cancels it, and leaves a record of it.
#pragma once

#include <cstdint>
#include <string>

#include "actions/cancel_targets.hpp"
#include "base/zone.hpp"

namespace sluice {

std::string audit_path(const std::string& root);

// Appends a row to that file, and waits until it is on disk.
void audit(const std::string& root, const KeptJob& job, std::string_view event, std::string_view detail,
           const Zone& zone);

enum class JobOrigin : std::uint8_t { submitted, scrontab, unknown_to_controller };

// Asks scontrol, since accounting does not mark the jobs of scrontab. An Error if it gives no answer.
JobOrigin origin_of(const KeptJob& job);

// Asks sacct whether this very run of each part is still going.
bool is_still_running(const CancelTarget& target);

// Runs scancel once, and returns when sacct shows every part as cancelled. Anything else is an Error.
void cancel_and_confirm(const CancelTarget& target);

}  // namespace sluice
