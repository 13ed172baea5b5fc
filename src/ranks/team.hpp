// The ranks of one run: who is a host and who a device, and typed messages between them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "exchange/link.hpp"
#include "exchange/wire.hpp"

namespace sluice {

enum class Role : std::uint8_t { host, device };

// What rank 0 has called the ranks together for.
enum class Purpose : std::uint8_t { run, checkup, ingest, one_of_several_runs };

// In the order in which a run sends them.
enum class Topic : std::uint8_t {
    hello,
    membership,
    clock,
    checkup,
    telemetry_settings,
    plan,
    catalog,
    survey,
    node_load,
    census,
    contested,
    candidates,
    losers,
    round,
    intervals,
    file_reports,
    sums,
    traffic,
    rows_wanted,
    rows,
    result,
    finalists,
    details,
};

class Team {
public:
    // Every rank tells rank 0 its role, and learns those of the others. Rank 0's timeout and purpose hold for all.
    Team(Link& link, Role role, std::chrono::milliseconds timeout, Purpose purpose = Purpose::run);

    Purpose purpose() const { return purpose_; }
    int rank() const { return link_.rank(); }
    bool leads() const { return rank() == 0; }
    const std::vector<int>& hosts() const { return hosts_; }
    const std::vector<int>& devices() const { return devices_; }
    std::size_t host_index() const;
    const Tick& tick() const { return tick_; }

    // Returns the size of the message.
    template <class T>
    std::size_t send(int to, Topic topic, const T& value) {
        std::string bytes = to_bytes(value);
        const std::size_t size = bytes.size();
        link_.send(to, static_cast<std::uint8_t>(topic), std::move(bytes));
        return size;
    }

    template <class T>
    void send_to_other_hosts(Topic topic, const T& value) {
        for (const int host : hosts_) {
            if (host != rank()) send(host, topic, value);
        }
    }

    template <class T>
    T receive(int from, Topic topic) {
        return from_bytes<T>(link_.receive(from, static_cast<std::uint8_t>(topic)));
    }

    // Merges the hosts' values along a binary tree. Only rank 0 is left with the whole.
    template <class T, class Merge>
    void reduce(T& value, Topic topic, Merge merge) {
        const std::size_t index = host_index();
        for (std::size_t step = 1; step < hosts_.size(); step *= 2) {
            if (index % (2 * step) != 0) {
                send(hosts_[index - step], topic, value);
                return;
            }
            if (index + step < hosts_.size()) merge(value, receive<T>(hosts_[index + step], topic));
        }
    }

    // As `reduce`, but every host is left with the whole.
    template <class T, class Merge>
    void reduce_to_all(T& value, Topic topic, Merge merge) {
        reduce(value, topic, merge);
        if (leads()) return send_to_other_hosts(topic, value);
        value = receive<T>(0, topic);
    }

private:
    Link& link_;
    Tick tick_;
    Purpose purpose_ = Purpose::run;
    std::vector<int> hosts_;
    std::vector<int> devices_;
};

}  // namespace sluice
