#include "exchange/link.hpp"

#include <algorithm>

#include "base/numbers.hpp"
#include "exchange/backoff.hpp"

namespace sluice {

using namespace std::chrono_literals;

Link::Link(Communicator& communicator, std::uint16_t version)
    : communicator_{communicator},
      version_{version},
      peers_(static_cast<std::size_t>(size())),
      last_beat_{Clock::now()} {
    for (int other = 0; other < size(); ++other) {
        peer(other).name = fmt::format("rank {}", other);
        peer(other).heard = last_beat_;
    }
}

void Link::post(int to, Frame::Kind kind, std::uint8_t topic, std::string_view payload) {
    communicator_.send(to, encode_frame({version_, kind, topic, payload}));
}

void Link::send(int to, std::uint8_t topic, std::string message) {
    if (to == rank()) {
        peer(to).inbox.push_back({topic, std::move(message)});
        return;
    }
    std::string_view rest = message;
    for (; rest.size() > max_payload_bytes; rest.remove_prefix(max_payload_bytes)) {
        post(to, Frame::Kind::part, topic, rest.substr(0, max_payload_bytes));
    }
    post(to, Frame::Kind::last, topic, rest);
}

std::string Link::receive(int from, std::uint8_t topic) {
    std::deque<Message>& inbox = peer(from).inbox;
    wait_until([&] { return !inbox.empty(); });
    Message message = std::move(inbox.front());
    inbox.pop_front();
    if (message.topic != topic) fail("{} is out of step; are all binaries from one release?", name_of(from));
    return std::move(message.bytes);
}

void Link::accept(const Packet& packet) {
    const Frame frame = decode_frame(packet.bytes);
    Peer& sender = peer(packet.from);
    sender.heard = Clock::now();
    if (frame.kind == Frame::Kind::stop) throw Stopped{};
    if (frame.version != version_) {
        fail(
            "{} speaks protocol {}, but rank {} speaks {}; install the same release of sluice and sluice-device on "
            "every node",
            sender.name, frame.version, rank(), version_);
    }
    if (frame.kind == Frame::Kind::failure) {
        const bool is_usage = frame.topic == static_cast<std::uint8_t>(ExitStatus::usage);
        throw Error{is_usage ? ExitStatus::usage : ExitStatus::failed,
                    are_threads_ ? std::string{frame.payload} : fmt::format("{}: {}", sender.name, frame.payload)};
    }
    if (frame.kind == Frame::Kind::heartbeat) {
        sender.bytes_read = static_cast<std::uint64_t>(parse_digits(frame.payload).value_or(0));
        return;
    }
    sender.partial.append(frame.payload);
    if (frame.kind == Frame::Kind::last) sender.inbox.push_back({frame.topic, std::exchange(sender.partial, {})});
}

Link::Clock::time_point Link::next_beat() const {
    return last_beat_ + std::min<Clock::duration>(500ms, timeout_ / 5);
}

void Link::beat(Clock::time_point now) {
    last_beat_ = now;
    const std::string done = fmt::to_string(peer(rank()).bytes_read);
    std::uint64_t total = peer(rank()).bytes_read;
    for (int other = rank() == 0 ? 1 : 0; other < (rank() == 0 ? size() : 1); ++other) {
        post(other, Frame::Kind::heartbeat, 0, done);
        total += peer(other).bytes_read;
        if (!are_threads_ && now - peer(other).heard > timeout_) {
            fail("{} has not answered for {} s; check that node and its link, or raise --timeout", name_of(other),
                 std::chrono::duration<double>{timeout_}.count());
        }
    }
    if (listener_) listener_(total);
}

void Link::tick(std::uint64_t bytes_read) {
    peer(rank()).bytes_read += bytes_read;
    while (const auto packet = communicator_.try_receive()) accept(*packet);
    const Clock::time_point now = Clock::now();
    if (now >= next_beat()) beat(now);
}

void Link::wait_until(const std::function<bool()>& is_ready) {
    for (Backoff backoff; !is_ready();) {
        tick(0);
        if (!is_ready() && !communicator_.wait_for_packet(next_beat())) backoff.sleep(communicator_.is_transferring());
    }
}

void Link::stop_all() {
    for (int other = 1; other < size(); ++other) post(other, Frame::Kind::stop, 0, {});
}

void Link::report_failure(const Error& error) {
    post(0, Frame::Kind::failure, static_cast<std::uint8_t>(error.status()),
         std::string_view{error.what()}.substr(0, max_payload_bytes));
}

bool Link::wait_for_stop() {
    for (;;) {
        try {
            wait_until([] { return false; });
        } catch (const Stopped&) {
            return true;
        } catch (const Error&) {
            // Either rank 0 is silent, or a frame of another version came before its stop.
            if (Clock::now() - peer(0).heard > timeout_) return false;
        }
    }
}

}  // namespace sluice
