#include "base/forwarding.hpp"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace sluice {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<Clock::time_point> forwarded_by;

}  // namespace

void note_standard_output() {
    if (std::getenv("PMIX_RANK")) forwarded_by = Clock::now() + std::chrono::milliseconds{500};
}

void let_output_be_forwarded() {
    std::this_thread::sleep_until(forwarded_by.load());
}

}  // namespace sluice
