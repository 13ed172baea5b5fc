// Looks at one job, cancels it, and leaves a record of it.
#pragma once

#include <cstdint>
#include <string>

#include "actions/cancel/cancel_targets.hpp"
#include "actions/mail/outbox.hpp"
#include "base/zone.hpp"

namespace sluice {

std::string audit_path(const std::string& root);

struct AuditedJob {
    std::string cluster;
    std::string id;
    std::string user;
};

// Appends a row to that file, and waits until it is on disk.
void audit(const std::string& root, const AuditedJob& job, std::string_view event, std::string_view detail,
           const Zone& zone);

enum class JobOrigin : std::uint8_t { submitted, scrontab, unknown_to_controller };

// Asks scontrol, since accounting does not mark the jobs of scrontab. An Error if it gives no answer.
JobOrigin origin_of(const KeptJob& job);

// Empty if accounting no longer has this attempt.
std::string state_in_accounting(const std::string& cluster, const std::string& user, const JobAttempt& run);

// Asks sacct whether this very attempt of each part is still going.
bool is_still_running(const CancelTarget& target);

// Runs scancel once, which exits with 0 even if it did nothing.
void request_cancellation(const CancelTarget& target);

// Returns when sacct shows every part as cancelled. Anything else is an Error.
void await_cancellation(const CancelTarget& target);

}  // namespace sluice
