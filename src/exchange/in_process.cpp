#include <condition_variable>
#include <deque>
#include <mutex>

#include "exchange/communicator.hpp"

namespace sluice {
namespace {

struct Mailbox {
    std::mutex mutex;
    std::condition_variable filled;
    std::deque<Packet> packets;
};

class InProcessRank final : public Communicator {
public:
    InProcessRank(int rank, std::shared_ptr<std::vector<Mailbox>> boxes) : rank_{rank}, boxes_{std::move(boxes)} {}

    int rank() const override { return rank_; }
    int size() const override { return static_cast<int>(boxes_->size()); }

    void send(int to, std::string bytes) override {
        Mailbox& box = (*boxes_)[static_cast<std::size_t>(to)];
        {
            const std::lock_guard lock{box.mutex};
            box.packets.push_back({rank_, std::move(bytes)});
        }
        box.filled.notify_one();
    }

    std::optional<Packet> try_receive() override {
        Mailbox& box = (*boxes_)[static_cast<std::size_t>(rank_)];
        const std::lock_guard lock{box.mutex};
        if (box.packets.empty()) return std::nullopt;
        Packet packet = std::move(box.packets.front());
        box.packets.pop_front();
        return packet;
    }

    bool wait_for_packet(std::chrono::steady_clock::time_point deadline) override {
        Mailbox& box = (*boxes_)[static_cast<std::size_t>(rank_)];
        std::unique_lock lock{box.mutex};
        box.filled.wait_until(lock, deadline, [&] { return !box.packets.empty(); });
        return true;
    }

    void close(std::chrono::milliseconds /*patience*/, int /*status*/) override {}

private:
    int rank_;
    std::shared_ptr<std::vector<Mailbox>> boxes_;
};

}  // namespace

std::vector<std::unique_ptr<Communicator>> in_process_ranks(int count) {
    const auto boxes = std::make_shared<std::vector<Mailbox>>(static_cast<std::size_t>(count));
    std::vector<std::unique_ptr<Communicator>> ranks;
    ranks.reserve(boxes->size());
    for (int rank = 0; rank < count; ++rank) ranks.push_back(std::make_unique<InProcessRank>(rank, boxes));
    return ranks;
}

}  // namespace sluice
