// One rank's line to the others: whole messages of any size, and a way for the job to end as one.
//
// Rank 0 and the others exchange heartbeats whenever they work or wait, so a long scan is never mistaken for a dead
// rank, and a dead one is named once it has been silent for the timeout. A rank that fails tells rank 0, which
// reports the first failure and stops everyone.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "exchange/communicator.hpp"
#include "exchange/frame.hpp"

namespace sluice {

// Thrown on the other ranks when rank 0 ends the run.
struct Stopped {};

class Link {
public:
    using Clock = std::chrono::steady_clock;

    explicit Link(Communicator& communicator, std::uint16_t version = protocol_version);

    int rank() const { return communicator_.rank(); }
    int size() const { return communicator_.size(); }

    void set_timeout(std::chrono::milliseconds timeout) { timeout_ = timeout; }
    std::chrono::milliseconds timeout() const { return timeout_; }
    // Threads live and die together, so from now on silence is no failure, and a failure does not name its rank.
    void treat_as_threads() { are_threads_ = true; }
    // How messages speak of a rank, such as "rank 3 (device on nic02)".
    void set_name(int rank, std::string name) { peer(rank).name = std::move(name); }
    const std::string& name_of(int rank) { return peer(rank).name; }
    // On rank 0: told now and then how many bytes all ranks have read.
    void on_progress(std::function<void(std::uint64_t)> listener) { listener_ = std::move(listener); }

    void send(int to, std::uint8_t topic, std::string message);
    // The next message from that rank, which must have this topic.
    std::string receive(int from, std::uint8_t topic);

    // Call this often during long work. It throws if the run has failed elsewhere.
    void tick(std::uint64_t bytes_read);

    // Rank 0: tells the others that the run is over.
    void stop_all();
    // The others: hands rank 0 a failure to report.
    void report_failure(const Error& error);
    // The others: false if rank 0 fell silent instead.
    bool wait_for_stop();

private:
    struct Message {
        std::uint8_t topic;
        std::string bytes;
    };

    struct Peer {
        std::string name;
        std::deque<Message> inbox;
        std::string partial;
        Clock::time_point heard;
        std::uint64_t bytes_read = 0;
    };

    Peer& peer(int rank) { return peers_[static_cast<std::size_t>(rank)]; }
    void post(int to, Frame::Kind kind, std::uint8_t topic, std::string_view payload);
    void accept(const Packet& packet);
    Clock::time_point next_beat() const;
    void beat(Clock::time_point now);
    void wait_until(const std::function<bool()>& is_ready);

    Communicator& communicator_;
    std::uint16_t version_;
    std::vector<Peer> peers_;
    std::chrono::milliseconds timeout_ = std::chrono::minutes{5};
    bool are_threads_ = false;
    Clock::time_point last_beat_;
    std::function<void(std::uint64_t)> listener_;
};

}  // namespace sluice
