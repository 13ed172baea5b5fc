// A rank as a later release might build it: the same envelope, another protocol.
#include "exchange/link.hpp"

int main() {
    using namespace sluice;
    const auto communicator = mpi_rank();
    Link link{*communicator, protocol_version + 1};
    link.send(0, 0, "a hello that this release cannot read");
    const bool was_stopped = link.wait_for_stop();
    communicator->close(std::chrono::seconds{30}, 1);
    return was_stopped ? 0 : 1;
}
