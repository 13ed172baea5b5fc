// The bytes that a host sent and received, from the counters in sysfs. Where two readings do not tell, there is a gap.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "telemetry/spool/spool_record.hpp"

namespace sluice {

class PortCounters {
public:
    // A name is a network interface, or an InfiniBand DEVICE/PORT; anything else is a usage Error. With no names, the
    // ports are the host's representors, pf0hpf and so on, as they appear.
    PortCounters(std::string sysfs_root, const std::vector<std::string>& names);

    // Reading a representor gives what the read before it fetched, so call this shortly before `read`.
    // False if there is no representor.
    bool refresh();

    // Adds each port's traffic since the last call, or its gap.
    void read(std::int64_t time_ms, SpoolRecord& record);

private:
    struct Reading {
        std::int64_t time_ms = 0;
        std::uint64_t sent = 0;
        std::uint64_t received = 0;
    };

    struct Port {
        CounterKind kind = CounterKind::unknown;
        std::string sent_path;
        std::string received_path;
        std::optional<Reading> last;
    };

    void add(const std::string& name);
    static void read_port(const std::string& name, Port& port, std::int64_t time_ms, SpoolRecord& record);

    std::string root_;
    bool finds_ports_;
    std::map<std::string, Port> ports_;
};

}  // namespace sluice
