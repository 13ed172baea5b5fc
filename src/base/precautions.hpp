// sluice runs with privileges, from cron, and keeps its state in folders that others may be able to write to.
#pragma once

#include <string>

namespace sluice {

// First thing in `main`. Nothing is then made world-writable, and a closed pipe or a limit on file size fails the write
// instead of ending the process between two steps.
void take_precautions();

// An Error if a link, a pipe or the like stands where a file of sluice's own belongs.
void require_plain_if_there(const std::string& path);

// An Error if this folder of sluice's own is a link, and someone else could have put it there.
void require_no_planted_folder(const std::string& path);

}  // namespace sluice
