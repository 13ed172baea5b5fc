#include "accounting/sinfo.hpp"

#include "accounting/inventory_text.hpp"
#include "accounting/slurm_command.hpp"
#include "base/error.hpp"
#include "model/host_list.hpp"

namespace sluice {
namespace {

constexpr std::int64_t sinfo_timeout_s = 30;
constexpr std::size_t max_sinfo_bytes = std::size_t{16} << 20;

// Such as "alpha|64|2|16|node[01-40]". ThreadsPerCore would mislead where slurm.conf counts each core as one CPU.
void add_nodes(std::string_view line, ThreadsByCluster& threads) {
    const std::string cluster{take_until(line, '|')};
    const auto take_count = [&] { return std::min(parse_digits(take_until(line, '|')).value_or(0), max_count); };
    const std::int64_t cpus = take_count();
    const std::int64_t sockets = take_count();
    const std::int64_t cores = sockets * take_count();
    if (cores == 0 || cpus < cores) return;
    for_each_host(line, [&](std::string_view node) { threads[cluster][std::string{node}] = cpus / cores; });
}

std::string clusters_option(const std::vector<std::string>& clusters) {
    return "--clusters=" + (clusters.empty() ? "all" : join(clusters, ","));
}

Inventory ask_for_nodes(const std::vector<std::string>& clusters, std::int64_t now, const Tick& tick) {
    const Command command = slurm_command(
        {"sinfo", clusters_option(clusters), "--all", "--exact", fmt::format("--format={}", sinfo_format)},
        sinfo_timeout_s);
    Inventory inventory;
    read_inventory(run_command(command, tick).output.first_bytes(max_sinfo_bytes), "sinfo's output", {}, inventory);
    if (inventory.empty()) fail("sinfo names no node");
    for (auto& [name, cluster] : inventory) cluster.first_seen = cluster.last_seen = now;
    return inventory;
}

// A cluster always has an open event, so one without any has had its events withheld.
Inventory ask_for_events(const std::vector<std::string>& clusters, Window span, const Tick& tick) {
    constexpr std::int64_t events_timeout_s = 600;
    // Two days early, since sacctmgr reads a date in the local zone.
    const std::string start =
        span.start < 3 * day_s ? "All_Time" : "Start=" + Zone{}.format(span.start - 2 * day_s, "%Y-%m-%d");
    const Command command = slurm_command({"sacctmgr", "--parsable2", "show", "events",
                                           clusters.empty() ? "All_Clusters" : "Clusters=" + join(clusters, ","), start,
                                           fmt::format("format={}", events_format)},
                                          events_timeout_s);
    Inventory inventory;
    read_inventory(run_command(command, tick).output, {}, inventory);
    if (inventory.empty()) fail("sacctmgr shows no event, which PrivateData=events does to all but operators");
    for (auto& [name, cluster] : inventory) cluster.events_known = joined_spans({span});
    return inventory;
}

}  // namespace

Inventory ask_slurm_for_inventory(const std::vector<std::string>& clusters, std::int64_t since, std::int64_t now,
                                  const Tick& tick, std::vector<std::string>& failures) {
    Inventory inventory;
    try {
        inventory = ask_for_nodes(clusters, now, tick);
        merge_inventory(inventory, ask_for_events(clusters, {since, now}, tick));
    } catch (const Error& error) {
        failures.push_back(fmt::format("Slurm did not tell {}: {}",
                                       inventory.empty() ? "its nodes" : "when nodes were down", error.what()));
    }
    return inventory;
}

ThreadsByCluster ask_sinfo_for_threads(const std::vector<std::string>& clusters, const Tick& tick) {
    // Without --exact, nodes of different shapes share a line.
    const Command command =
        slurm_command({"sinfo", clusters_option(clusters), "--all", "--exact", "--noheader", "--format=%V|%c|%X|%Y|%N"},
                      sinfo_timeout_s);
    const std::string text = run_command(command, tick).output.first_bytes(max_sinfo_bytes);
    ThreadsByCluster threads;
    for (std::string_view rest = text; !rest.empty();) add_nodes(trim(take_line(rest)), threads);
    if (threads.empty()) fail("sinfo names no node");
    return threads;
}

}  // namespace sluice
