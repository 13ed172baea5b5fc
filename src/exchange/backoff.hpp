// The sleep between two polls of a waiting rank. MPI's own waits spin at 100% of a core, which a NIC or a login node
// cannot spare. Even a poll each millisecond, by a hundred ranks, starves the one that they wait for.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace sluice {

class Backoff {
public:
    // Short at first, then about 3% of the wait so far. A transfer moves only while both ends poll, so it keeps
    // the pauses short.
    void sleep(bool is_transferring) {
        using namespace std::chrono_literals;
        const Clock::time_point now = Clock::now();
        if (is_transferring) idle_since_ = now;
        pause_ = std::min(2 * pause_, std::clamp<Clock::duration>((now - idle_since_) / 32, 1ms, 10ms));
        std::this_thread::sleep_for(pause_);
    }

private:
    using Clock = std::chrono::steady_clock;

    Clock::time_point idle_since_ = Clock::now();
    Clock::duration pause_ = std::chrono::microseconds{5};
};

}  // namespace sluice
