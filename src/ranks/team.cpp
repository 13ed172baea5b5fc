#include "ranks/team.hpp"

#include <algorithm>

#include "base/process.hpp"

namespace sluice {
namespace {

struct Hello {
    Role role = Role::host;
    std::string node;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(role, node);
    }
};

struct Membership {
    std::vector<int> hosts;
    std::vector<int> devices;
    std::int64_t timeout_ms = 0;
    Purpose purpose = Purpose::run;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(hosts, devices, timeout_ms, purpose);
    }
};

}  // namespace

Team::Team(Link& link, Role role, std::chrono::milliseconds timeout, Purpose purpose)
    : link_{link}, tick_{[&link](std::uint64_t bytes) { link.tick(bytes); }} {
    send(0, Topic::hello, Hello{role, host_name()});
    if (leads()) {
        if (role == Role::device) {
            fail_usage("rank 0 is sluice-device, but it must be sluice; put a sluice line first in the appfile");
        }
        link.set_timeout(timeout);
        Membership membership{{}, {}, timeout.count(), purpose};
        for (int other = 0; other < link.size(); ++other) {
            const auto hello = receive<Hello>(other, Topic::hello);
            const bool is_host = hello.role == Role::host;
            (is_host ? membership.hosts : membership.devices).push_back(other);
            link.set_name(other, fmt::format("rank {} ({} on {})", other, is_host ? "host" : "device", hello.node));
        }
        for (int other = 0; other < link.size(); ++other) send(other, Topic::membership, membership);
    }
    auto membership = receive<Membership>(0, Topic::membership);
    purpose_ = membership.purpose;
    hosts_ = std::move(membership.hosts);
    devices_ = std::move(membership.devices);
    link.set_timeout(std::chrono::milliseconds{membership.timeout_ms});
}

std::size_t Team::host_index() const {
    return static_cast<std::size_t>(std::find(hosts_.begin(), hosts_.end(), rank()) - hosts_.begin());
}

}  // namespace sluice
