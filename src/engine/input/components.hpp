// Finds the components of heterogeneous jobs, also those that a run's selection or a section leaves out.
#pragma once

#include <functional>

#include "accounting/sacct.hpp"
#include "engine/request.hpp"

namespace sluice {

// Asks sacct for these jobs, or else visits every job of the input. Visits nothing if that cannot be read twice.
void scan_for_components(const Request& request, const JobNumbers& leaders,
                         const std::function<void(const Job&)>& visit);

}  // namespace sluice
