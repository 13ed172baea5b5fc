#include "collector/port_counters.hpp"

#include <fnmatch.h>

#include <filesystem>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

constexpr std::uint64_t top_32 = std::numeric_limits<std::uint32_t>::max();
constexpr std::uint64_t top_64 = std::numeric_limits<std::uint64_t>::max();
// More in one step than any link carries in an hour.
constexpr std::uint64_t most_step = std::uint64_t{1} << 48;

bool matches(const char* pattern, const std::string& name) {
    return ::fnmatch(pattern, name.c_str(), 0) == 0;
}

bool is_host_representor(const std::string& name) {
    return matches("pf[0-9]hpf", name);
}

std::uint64_t read_counter(const std::string& path) {
    const std::string content = read_file(path, 4096);
    std::string_view rest = content;
    const std::string_view text = trim(take_line(rest));
    std::uint64_t value = 0;
    if (!read_whole_text(text, value)) fail("{} holds {}", path, excerpt(text));
    return value;
}

// Unknown after a reset. A fall is a wrap only from the top quarter of 32 or 64 bits to the bottom quarter.
Maybe step_of(std::uint64_t before, std::uint64_t now, bool may_wrap) {
    std::uint64_t step = now - before;
    if (now < before) {
        const std::uint64_t top = before <= top_32 ? top_32 : top_64;
        if (!may_wrap || top - before > top / 4 || now > top / 4) return std::nullopt;
        step &= top;
    }
    return step < most_step ? Maybe{static_cast<std::int64_t>(step)} : std::nullopt;
}

}  // namespace

PortCounters::PortCounters(std::string sysfs_root, const std::vector<std::string>& names)
    : root_{std::move(sysfs_root)}, finds_ports_{names.empty()} {
    for (const std::string& name : names) add(name);
}

void PortCounters::add(const std::string& name) {
    std::string_view number = name;
    const std::string_view device = take_until(number, '/');
    const bool is_infiniband = contains(name, "/");
    if (device.empty() || device[0] == '.' || (is_infiniband && !parse_digits(number))) {
        fail_usage("--port {} is neither an interface such as pf0hpf nor an InfiniBand port such as mlx5_0/1",
                   excerpt(name));
    }
    if (is_infiniband) {
        const std::string folder = fmt::format("{}/class/infiniband/{}/ports/{}/counters/", root_, device, number);
        ports_.try_emplace(name,
                           Port{CounterKind::infiniband, folder + "port_xmit_data", folder + "port_rcv_data", {}});
        return;
    }
    const std::string folder = fmt::format("{}/class/net/{}/statistics/", root_, name);
    Port port{CounterKind::netdev, folder + "tx_bytes", folder + "rx_bytes", {}};
    if (is_host_representor(name) || matches("pf[0-9]vf[0-9]*", name)) {
        // The directions are those of the card's switch, which receives what the host sends.
        port.kind = CounterKind::representor;
        std::swap(port.sent_path, port.received_path);
    }
    ports_.try_emplace(name, std::move(port));
}

bool PortCounters::refresh() {
    if (finds_ports_) {
        std::error_code no_folder;
        for (const auto& entry : std::filesystem::directory_iterator{root_ + "/class/net", no_folder}) {
            if (const std::string name = entry.path().filename(); is_host_representor(name)) add(name);
        }
    }
    bool has_representor = false;
    for (const auto& [name, port] : ports_) {
        if (port.kind != CounterKind::representor) continue;
        has_representor = true;
        try {
            read_counter(port.sent_path);
        } catch (const Error&) {
            continue;  // `read` will record it
        }
    }
    return has_representor;
}

void PortCounters::read_port(const std::string& name, Port& port, std::int64_t time_ms, SpoolRecord& record) {
    const std::optional<Reading> before = std::exchange(port.last, std::nullopt);
    const Reading now{time_ms, read_counter(port.sent_path), read_counter(port.received_path)};
    if (now.sent == top_32 || now.received == top_32) {
        record.gaps.push_back({name, GapCause::counter_stuck, "a 32-bit counter is full; reset it"});
        return;
    }
    port.last = now;
    if (!before || before->time_ms >= time_ms) return;

    // InfiniBand's counters are in units of four bytes, and stop at their top.
    const bool is_infiniband = port.kind == CounterKind::infiniband;
    const std::int64_t unit = is_infiniband ? 4 : 1;
    const Maybe sent = step_of(before->sent, now.sent, !is_infiniband);
    const Maybe received = step_of(before->received, now.received, !is_infiniband);
    if (sent && received) {
        record.ports.push_back({name, port.kind, before->time_ms, time_ms, *sent * unit, *received * unit});
    } else {
        record.gaps.push_back({name, GapCause::counter_reset, "its counters were reset"});
    }
}

void PortCounters::read(std::int64_t time_ms, SpoolRecord& record) {
    for (auto& [name, port] : ports_) {
        try {
            read_port(name, port, time_ms, record);
        } catch (const Error& error) {
            record.gaps.push_back({name, GapCause::down, error.what()});
        }
    }
}

}  // namespace sluice
