#include "accounting/sinfo.hpp"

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

}  // namespace

ThreadsByCluster ask_sinfo_for_threads(const std::vector<std::string>& clusters, const Tick& tick) {
    const std::string named = "--clusters=" + (clusters.empty() ? "all" : join(clusters, ","));
    // Without --exact, nodes of different shapes share a line.
    const Command command =
        slurm_command({"sinfo", named, "--all", "--exact", "--noheader", "--format=%V|%c|%X|%Y|%N"}, sinfo_timeout_s);
    const std::string text = run_command(command, tick).output.first_bytes(max_sinfo_bytes);
    ThreadsByCluster threads;
    for (std::string_view rest = text; !rest.empty();) add_nodes(trim(take_line(rest)), threads);
    if (threads.empty()) fail("sinfo names no node");
    return threads;
}

}  // namespace sluice
