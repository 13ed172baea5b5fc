#include "config/launch_site.hpp"

#include <arpa/inet.h>
#include <netdb.h>

#include <memory>
#include <optional>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "config/config_file.hpp"
#include "model/host_list.hpp"

namespace sluice {
namespace {

using enum Option::Type;

constexpr std::int64_t max_slots = 4096;
constexpr std::int64_t max_ranks = 1'000'000;
constexpr std::size_t max_name_bytes = 253;

constexpr Option launch_options[] = {
    {"hosts", list},
    {"nics", list},
    {"pairing", choice, "list,odd-even"},
    {"run-on", list},
    {"host-slots", count, "1"},
    {"device-slots", count, "1"},
    {"host-ranks", count},
    {"device-ranks", count},
    {"host-prefix", text},
    {"device-prefix", text},
    {"host-mpi-prefix", text},
    {"device-mpi-prefix", text},
    {"telemetry", list},
    {"log-node", choice, "file,host"},
    {"tell-cards-by", choice, "architecture,name"},
    {"wrapper", text},
    {"network", text},
};

bool has_only(std::string_view word, std::string_view punctuation) {
    return std::ranges::all_of(
        word, [&](char c) { return is_letter(c) || is_digit(c) || punctuation.find(c) != std::string_view::npos; });
}

std::optional<std::uint32_t> parse_address(const std::string& word) {
    in_addr address{};
    return ::inet_pton(AF_INET, word.c_str(), &address) == 1 ? std::optional{ntohl(address.s_addr)} : std::nullopt;
}

std::string address_text(std::uint32_t address) {
    return fmt::format("{}.{}.{}.{}", address >> 24, (address >> 16) & 255, (address >> 8) & 255, address & 255);
}

std::vector<std::string> read_nodes(const Section& section, std::string_view key) {
    // The list was cut at every comma, those of "node[1,3]" too.
    const std::string written = join(section.list(key), ",");
    std::vector<std::string> nodes;
    std::set<std::string> seen;
    const auto add = [&](std::string_view name) {
        if (!has_only(name, ".-_") || name.size() > max_name_bytes || name.starts_with('-') || name.starts_with('.')) {
            fail_usage("{}: {} is not a host name or an IPv4 address; a user or a port belongs in ~/.ssh/config",
                       section.place(key), excerpt(name));
        }
        // ssh would read 010 as 8.
        if (name.find_first_not_of("0123456789.") == std::string_view::npos && !parse_address(std::string{name}))
            fail_usage("{}: {} is not four numbers up to 255 without leading zeros", section.place(key), name);
        if (!seen.insert(lower(name)).second) fail_usage("{} names {} twice; remove one", section.place(key), name);
        nodes.emplace_back(name);
    };
    if (!written.empty() && !for_each_host(written, add)) {
        fail_usage("{}: {} is not a list of at most {} nodes, such as node[01-03],gpu1", section.place(key),
                   excerpt(written), max_hosts);
    }
    return nodes;
}

std::uint32_t address_of(const std::string& host, const std::string& place) {
    if (const auto address = parse_address(host)) return *address;
    addrinfo wanted{};
    wanted.ai_family = AF_INET;
    addrinfo* first = nullptr;
    if (const int problem = ::getaddrinfo(host.c_str(), nullptr, &wanted, &first); problem != 0)
        fail("{}: cannot find the address of {}: {}; write the address", place, host, ::gai_strerror(problem));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, ::freeaddrinfo};
    std::set<std::uint32_t> addresses;
    for (const addrinfo* each = first; each; each = each->ai_next) {
        const std::uint32_t address = ntohl(reinterpret_cast<const sockaddr_in*>(each->ai_addr)->sin_addr.s_addr);
        // Debian gives a machine's own name the address 127.0.1.1.
        if (address >> 24 != IN_LOOPBACKNET) addresses.insert(address);
    }
    if (addresses.size() != 1) {
        fail_usage(
            "{}: {} has {} addresses besides loopback; write its address in the cards' network in place of its name",
            place, host, addresses.size());
    }
    return *addresses.begin();
}

std::string card_after(const std::string& host, const std::string& place) {
    const std::uint32_t address = address_of(host, place);
    if (address % 2 == 0 || address % 256 == 255) {
        fail_usage(
            "{}: odd-even pairing needs an odd address below 255, but {} is at {}; or use pairing: list, and name the "
            "cards in nics",
            place, host, address_text(address));
    }
    return address_text(address + 1);
}

std::vector<PairedCard> read_cards(const Section& section, const std::vector<std::string>& hosts) {
    std::vector<std::string> nics = read_nodes(section, "nics");
    if (section.text("pairing") == "odd-even") {
        if (!nics.empty()) fail_usage("{} cannot go with pairing: odd-even; remove one", section.place("nics"));
        for (const std::string& host : hosts) nics.push_back(card_after(host, section.place("hosts")));
    }
    if (nics.size() != hosts.size()) {
        fail_usage("{} names {} for {}; list each host's card, in the same order, or use pairing: odd-even",
                   section.place("nics"), count_of(std::ssize(nics), "card"), count_of(std::ssize(hosts), "host"));
    }
    std::set<std::string> taken;
    for (const std::string& host : hosts) taken.insert(lower(host));
    for (const std::string& host : read_nodes(section, "run-on")) taken.insert(lower(host));
    std::vector<PairedCard> cards;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
        if (!taken.insert(lower(nics[i])).second)
            fail_usage(
                "{}: {} cannot be the card of {}: it is a host, or another's card; give each host a card of its own",
                section.place("nics"), nics[i], hosts[i]);
        cards.push_back({nics[i], hosts[i]});
    }
    return cards;
}

std::string absolute_path(const Section& section, std::string_view key, std::string path) {
    if (path.empty()) fail_usage("{} is missing; give it an absolute path", section.place(key));
    if (!path.starts_with('/') || printable(path) != path)
        fail_usage("{} must be an absolute path, not {}", section.place(key), excerpt(path));
    // Open MPI 4 takes // for a comment.
    path.erase(std::unique(path.begin(), path.end(), [](char a, char b) { return a == '/' && b == '/'; }), path.end());
    if (path.size() > 1 && path.ends_with('/')) path.pop_back();
    return path;
}

Maybe read_count(const Section& section, const std::string& key, std::int64_t most) {
    const auto value = section.number(key);
    if (!value) return std::nullopt;
    if (*value < 1 || *value > static_cast<double>(most))
        fail_usage("{} must be from 1 to {}, not {}", section.place(key), most, section.text(key));
    return static_cast<std::int64_t>(*value);
}

Side read_side(const Section& section, const std::string& name, std::int64_t nodes) {
    const std::string prefix = name + "-prefix";
    const std::string mpi_prefix = name + "-mpi-prefix";
    Side side{absolute_path(section, prefix, section.text(prefix)),
              absolute_path(section, mpi_prefix, section.text(mpi_prefix)),
              read_count(section, name + "-slots", max_slots).value_or(1),
              read_count(section, name + "-ranks", max_ranks)};
    check_appfile_word(section.place(prefix), side.prefix);
    if (side.mpi_prefix.find_first_of(":;") != std::string::npos)
        fail_usage("{} holds : or ;, which a search path cannot; name a link to it", section.place(mpi_prefix));
    if (side.ranks && *side.ranks > nodes * side.slots) {
        fail_usage("{} is {}, but there are only {} on {}; raise {}-slots", section.place(name + "-ranks"), *side.ranks,
                   count_of(nodes * side.slots, "slot"), count_of(nodes, "node"), name);
    }
    return side;
}

std::vector<std::string> read_telemetry(const Section& section) {
    std::vector<std::string> paths = section.list("telemetry");
    if (paths.empty()) fail_usage("{} is missing; name the spool or the logs on the cards", section.place("telemetry"));
    for (std::string& path : paths) {
        if (paths.size() > 1 && !path.starts_with('/')) {
            fail_usage("{}: {} is not an absolute path; for a path with a blank or a comma, name a link to it",
                       section.place("telemetry"), excerpt(path));
        }
        path = absolute_path(section, "telemetry", path);
        check_appfile_word(section.place("telemetry"), path);
    }
    return paths;
}

std::string read_network(const Section& section) {
    std::string network = section.text("network");
    std::string_view bits = network;
    const std::string address{take_until(bits, '/')};
    if (!network.empty() && (!parse_address(address) || parse_digits(bits).value_or(33) > 32))
        fail_usage("{} must be a subnet such as 192.168.101.0/24, not {}", section.place("network"), excerpt(network));
    return network;
}

}  // namespace

void check_appfile_word(std::string_view place, std::string_view word) {
    const auto refuse = [&](std::string_view why, std::string_view remedy) {
        fail_usage("{}: an appfile cannot carry {}, which {}; {}", place, excerpt(word), why, remedy);
    };
    if (word.empty()) refuse("is empty", "leave it out");
    if (contains(word, " ") || printable(word) != word)
        refuse("holds a blank or a control character", "name a link to such a path, and write a time with T");
    if (contains(word, "#") || contains(word, "//")) refuse("Open MPI 4 cuts at # or //", "name a link to such a path");
    if (word == ":") refuse("starts another program", "join it to its option with =");
}

void check_wrapper_path(std::string_view place, std::string_view path) {
    if (has_only(path, "/._-+")) return;
    fail_usage(
        "{}: the wrapper's path {} may hold only letters, digits and / . _ - +, since Open MPI does not quote it; set "
        "wrapper in the site's file to such a path",
        place, excerpt(path));
}

LaunchSite read_launch_site(const std::string& path) {
    ConfigFile file{path};
    const Section section = file.top_level(launch_options, {});
    // With a key ignored, the launch would quietly be another than the one described.
    if (!file.warnings().empty()) {
        std::string warning = file.warnings().front();
        constexpr std::string_view ignored = " and is ignored";
        if (contains(warning, ignored)) warning.erase(warning.rfind(ignored), ignored.size());
        fail_usage("{}{}", warning, warning.ends_with('?') ? "" : "; remove it");
    }
    const std::vector<std::string> hosts = read_nodes(section, "hosts");
    if (hosts.empty()) fail_usage("{} is missing; name the hosts that hold the cards", section.place("hosts"));

    LaunchSite site;
    site.rank_hosts = section.list("run-on").empty() ? hosts : read_nodes(section, "run-on");
    site.cards = read_cards(section, hosts);
    site.host = read_side(section, "host", std::ssize(site.rank_hosts));
    site.device = read_side(section, "device", std::ssize(site.cards));
    if (site.device.ranks && *site.device.ranks < std::ssize(site.cards)) {
        fail_usage("{} must be at least {}, or some card's telemetry goes unread", section.place("device-ranks"),
                   site.cards.size());
    }
    site.telemetry = read_telemetry(section);
    site.logs_are_the_hosts = section.text("log-node") == "host";
    site.tells_cards_by_name = section.text("tell-cards-by") == "name";
    site.network = read_network(section);
    if (!section.text("wrapper").empty()) site.wrapper = absolute_path(section, "wrapper", section.text("wrapper"));
    check_wrapper_path(section.place("wrapper"), site.wrapper);
    return site;
}

}  // namespace sluice
