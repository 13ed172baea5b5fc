#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <list>

#include "exchange/backoff.hpp"
#include "exchange/communicator.hpp"

namespace sluice {
namespace {

// MPI's default error handler ends the whole job, so no call here returns a failure.
class MpiRank final : public Communicator {
public:
    MpiRank() {
        // Open MPI 5 aborts a rank whose peer's socket closes, and mpirun names whichever it hears of first. The delay
        // makes that the rank that died.
        ::setenv("OMPI_MCA_opal_abort_delay", "2", 0);
        MPI_Init(nullptr, nullptr);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
        MPI_Comm_size(MPI_COMM_WORLD, &size_);
    }

    int rank() const override { return rank_; }
    int size() const override { return size_; }

    // A synchronous send is complete only once it is received, which lets `close` know that nothing is under way.
    // Frames are far smaller than an int can count.
    void send(int to, std::string bytes) override {
        Transfer& out = outgoing_.emplace_back(Transfer{{to, std::move(bytes)}});
        MPI_Issend(out.packet.bytes.data(), static_cast<int>(out.packet.bytes.size()), MPI_BYTE, to, 0, MPI_COMM_WORLD,
                   &out.request);
    }

    std::optional<Packet> try_receive() override {
        if (arrived_.empty()) poll();
        if (arrived_.empty()) return std::nullopt;
        Packet packet = std::move(arrived_.front().packet);
        arrived_.pop_front();
        return packet;
    }

    bool is_transferring() const override {
        // Open MPI's transports send at least this much at once.
        const auto is_long = [](const Transfer& transfer) { return transfer.packet.bytes.size() > 1024; };
        return std::ranges::any_of(outgoing_, is_long) || std::ranges::any_of(incoming_, is_long);
    }

    std::optional<int> slowest_receiver() override {
        while (try_receive()) continue;
        return outgoing_.empty() ? std::nullopt : std::optional{outgoing_.front().packet.from};
    }

    void close(std::chrono::milliseconds patience, int status) override {
        const auto deadline = std::chrono::steady_clock::now() + patience;
        const auto drain_until = [&](const auto& is_over) {
            for (Backoff backoff; !is_over();) {
                if (try_receive()) continue;
                if (std::chrono::steady_clock::now() > deadline) MPI_Abort(MPI_COMM_WORLD, status);
                if (!is_over()) backoff.sleep(is_transferring());
            }
        };
        drain_until([&] { return outgoing_.empty(); });
        MPI_Request barrier = MPI_REQUEST_NULL;
        MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
        drain_until([&] { return is_done(barrier) && incoming_.empty(); });
        MPI_Finalize();
    }

private:
    struct Transfer {
        Packet packet;
        MPI_Request request = MPI_REQUEST_NULL;
    };

    static bool is_done(MPI_Request& request) {
        int done = 0;
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        return done != 0;
    }

    // Takes all that has arrived at once. A poll tests every open transfer, and rank 0 has one for each rank, so a poll
    // for each packet would cost it the square of their number.
    void poll() {
        outgoing_.remove_if([](Transfer& transfer) { return is_done(transfer.request); });
        start_receives();
        // A receive is not waited for, since its sender may be busy or dead. It holds back only that sender's packets.
        std::vector<bool> held_back(incoming_.empty() ? 0 : static_cast<std::size_t>(size_));
        for (auto next = incoming_.begin(); next != incoming_.end();) {
            const auto in = next++;
            const auto from = static_cast<std::size_t>(in->packet.from);
            held_back[from] = held_back[from] || !is_done(in->request);
            if (!held_back[from]) arrived_.splice(arrived_.end(), incoming_, in);
        }
    }

    void start_receives() {
        for (;;) {
            int waiting = 0;
            MPI_Status status;
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &waiting, &status);
            if (waiting == 0) return;
            int size = 0;
            MPI_Get_count(&status, MPI_BYTE, &size);
            Transfer& in = incoming_.emplace_back(
                Transfer{{status.MPI_SOURCE, std::string(static_cast<std::size_t>(size), '\0')}});
            MPI_Irecv(in.packet.bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, &in.request);
        }
    }

    int rank_ = 0;
    int size_ = 1;
    std::list<Transfer> outgoing_;
    std::list<Transfer> incoming_;
    std::list<Transfer> arrived_;
};

}  // namespace

bool is_launched() {
    return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr;
}

std::unique_ptr<Communicator> mpi_rank() {
    return std::make_unique<MpiRank>();
}

}  // namespace sluice
