// How many threads a run without a launcher takes.
#pragma once

#include "engine/request.hpp"

namespace sluice {

// `asked` holds if it is given. Otherwise there are as many hosts as the input keeps busy, up to `cpus` and a cap.
Threads choose_threads(const Request& request, Maybe asked, std::int64_t cpus);

}  // namespace sluice
