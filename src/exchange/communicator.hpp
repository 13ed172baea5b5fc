// Moves packets between ranks. Neither sending nor receiving blocks, and one rank's packets reach another in the order
// sent.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sluice {

struct Packet {
    int from = 0;
    std::string bytes;
};

class Communicator {
public:
    virtual ~Communicator() = default;

    virtual int rank() const = 0;
    virtual int size() const = 0;
    virtual void send(int to, std::string bytes) = 0;
    virtual std::optional<Packet> try_receive() = 0;
    // Sleeps until a packet has come or the deadline has passed. False, at once, if this rank has to poll instead.
    virtual bool wait_for_packet(std::chrono::steady_clock::time_point /*deadline*/) { return false; }
    // Whether a packet is under way, in or out, that is too long to go in one piece.
    virtual bool is_transferring() const { return false; }
    // For the end of a run, since it drops what arrives: the rank that has longest left a packet of this one's
    // untaken. Threads take theirs at once.
    virtual std::optional<int> slowest_receiver() { return std::nullopt; }

    // Every rank calls this last. It drops what is still under way. If another rank does not get here within
    // `patience`, the whole job is ended with `status`.
    virtual void close(std::chrono::milliseconds patience, int status) = 0;
};

// Ranks for threads of this process.
std::vector<std::unique_ptr<Communicator>> in_process_ranks(int count);

// True if mpirun or srun started this process as one of several or as the only one.
bool is_launched();

// Starts MPI, once in a process's life.
std::unique_ptr<Communicator> mpi_rank();

// MPI under a launcher. Without one it is not worth its start-up time, which is more than a week of jobs takes.
inline std::unique_ptr<Communicator> this_rank() {
    return is_launched() ? mpi_rank() : std::move(in_process_ranks(1).front());
}

}  // namespace sluice
