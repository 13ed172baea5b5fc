// Host ranks as threads of one process, for a run without a launcher.
#pragma once

#include <functional>

namespace sluice {

class Link;

struct Threads {
    int hosts = 1;
    bool decompress_ahead = false;  // a CPU is left over, so a compressed file gets a thread of its own
};

// Calls `lead` on this thread as rank 0, and `serve` on each further host, or on none if the system refuses a thread.
// A failure of any is thrown here, in the words that one thread would use. All threads have ended by the return.
void run_on_threads(Threads threads, const std::function<void(Link&)>& lead, const std::function<void(Link&)>& serve);

}  // namespace sluice
