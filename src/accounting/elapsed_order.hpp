// Tells the order of dates such as 03/04/2026 from the jobs that run past midnight: in the wrong order they end a month
// after they start, and their Elapsed says otherwise.
#pragma once

#include "accounting/layout.hpp"

namespace sluice {

// Reads a part of the file in both orders if `dates`, which are its own, are ambiguous, and adds what that shows.
void learn_order_from_elapsed(const File& file, const Layout& part, const Tick& tick, DateEvidence& dates);

}  // namespace sluice
