// The reading of the telemetry that takes HDF5, JSON or a secret, none of which a device rank has.
#pragma once

#include "telemetry/telemetry_file.hpp"

namespace sluice {

// For one rank's use.
HostReader host_reader();

}  // namespace sluice
