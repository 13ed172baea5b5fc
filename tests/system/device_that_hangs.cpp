// A device rank that does all its work and then hangs: "after-work" when told to stop, "in-finalize" inside
// MPI_Finalize. It stands in for two of MPI's functions, through the profiling interface.
#include <mpi.h>

#include <csignal>
#include <string_view>

#include "ranks/rank.hpp"
#include "ranks/telemetry_worker.hpp"

namespace {

// Only the frame that stops a rank has no payload.
int size_to_hang_at = -1;

}  // namespace

int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request* request) {
    if (count == size_to_hang_at) std::raise(SIGSTOP);
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

// mpirun sends SIGCONT before it kills, which must not end the hang.
int MPI_Finalize() {
    for (;;) std::raise(SIGSTOP);
}

int main(int argc, char** argv) {
    using namespace sluice;
    if (argc > 1 && std::string_view{argv[1]} == "after-work")
        size_to_hang_at = static_cast<int>(encode_frame({protocol_version, Frame::Kind::stop, 0, {}}).size());
    Log log{"device-that-hangs"};
    return static_cast<int>(run_rank(*this_rank(), log, [](Link& link) { serve_as_device(link, {}); }));
}
