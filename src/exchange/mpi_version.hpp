// Which MPI library this process has loaded. Asking does not start MPI.
#pragma once

#include <string>

namespace sluice {

// Such as "Open MPI v4.1.4".
std::string mpi_version();

}  // namespace sluice
