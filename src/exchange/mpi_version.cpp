#include "exchange/mpi_version.hpp"

#include <mpi.h>

#include <array>

namespace sluice {

std::string mpi_version() {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int size = 0;
    MPI_Get_library_version(text.data(), &size);
    const std::string whole = text.data();
    return whole.substr(0, whole.find_first_of(",\n"));
}

}  // namespace sluice
