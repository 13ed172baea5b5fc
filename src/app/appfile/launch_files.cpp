#include "app/appfile/launch_files.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

// Open MPI 5 reads 1 KiB at a time, and takes the rest for another line.
constexpr std::size_t max_line_bytes = 1000;

// No prompt under cron, and no endless wait on a dead link.
constexpr std::string_view ssh_options =
    "-o BatchMode=yes -o ConnectTimeout=10 -o ServerAliveInterval=3 -o ServerAliveCountMax=3";

constexpr std::string_view use_prefix = R"sh(export PATH="$prefix/bin:$PATH"
export LD_LIBRARY_PATH="$prefix/lib:$prefix/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
# With the PMIx settings of Debian 13 and Ubuntu 25.04, Open MPI 5 crashes on a job of several programs.
export PMIX_MCA_mca_base_param_files="${PMIX_MCA_mca_base_param_files:-/dev/null}"
)sh";

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
    std::vector<std::string_view> pieces;
    split(text, from, pieces);
    return join(pieces, to);
}

std::string program(const Side& side, std::string_view name) {
    return fmt::format("{}/bin/{}", side.prefix == "/" ? "" : side.prefix, name);
}

std::string line_for(const std::string& node, std::int64_t ranks, const std::vector<std::string>& words) {
    std::string line = fmt::format("-host {0}:{1} -np {1} {2}\n", node, ranks, join(words, " "));
    if (line.size() > max_line_bytes) {
        fail_usage("the line for {} has {} bytes, and an appfile's may have {}; name a folder instead of its files",
                   node, line.size(), max_line_bytes);
    }
    return line;
}

std::vector<std::string> device_words(const LaunchSite& site, const PairedCard& card) {
    // A card seldom has the folder that mpirun was started in.
    std::vector<std::string> words{"-wdir", "/", program(site.device, "sluice-device")};
    for (const std::string& path : site.telemetry)
        words.insert(words.end(), {"--telemetry", replaced(path, "{host}", card.host)});
    if (site.logs_are_the_hosts) words.insert(words.end(), {"--node", card.host});
    return words;
}

std::string choice_by_name(const LaunchSite& site) {
    std::vector<std::string> names;
    names.reserve(site.cards.size());
    for (const PairedCard& card : site.cards) names.push_back(lower(card.name));
    return fmt::format(R"sh(address=${{SSH_CONNECTION% *}}
name=$(uname -n | tr '[:upper:]' '[:lower:]')
for known_as in "${{address##* }}" "$name" "${{name%%.*}}"; do
    case $known_as in {}) prefix=$device ;; esac
done
)sh",
                       join(names, " | "));
}

}  // namespace

std::vector<std::int64_t> spread_ranks(const Side& side, std::size_t nodes) {
    const auto count = static_cast<std::int64_t>(nodes);
    const std::int64_t total = std::min(side.ranks.value_or(count * side.slots), count * side.slots);
    std::vector<std::int64_t> ranks;
    ranks.reserve(nodes);
    for (std::int64_t node = 0; node < std::min(count, total); ++node)
        ranks.push_back(total / count + (node < total % count ? 1 : 0));
    return ranks;
}

std::string appfile_text(const LaunchSite& site, const std::vector<std::string>& arguments) {
    std::vector<std::string> host_words{program(site.host, "sluice")};
    host_words.insert(host_words.end(), arguments.begin(), arguments.end());
    std::string text;
    const auto on_hosts = spread_ranks(site.host, site.rank_hosts.size());
    for (std::size_t i = 0; i < on_hosts.size(); ++i) text += line_for(site.rank_hosts[i], on_hosts[i], host_words);
    const auto on_cards = spread_ranks(site.device, site.cards.size());
    for (std::size_t i = 0; i < on_cards.size(); ++i)
        text += line_for(site.cards[i].name, on_cards[i], device_words(site, site.cards[i]));
    return text;
}

std::string wrapper_text(const LaunchSite& site) {
    const std::string choice =
        site.tells_cards_by_name ? choice_by_name(site) : "if [ \"$(uname -m)\" = aarch64 ]; then prefix=$device; fi\n";
    return fmt::format(R"sh(#!/bin/sh
# Written by sluice appfile. Starts this node's own Open MPI daemon: prted in version 5, orted in 4.
# Every host and card needs it as {}
prefix={}
device={}
{}{}for daemon in "$prefix/bin/prted" "$prefix/bin/orted"; do
    if [ -x "$daemon" ]; then exec "$daemon" "$@"; fi
done
printf 'sluice: %s has no prted or orted in %s/bin; correct its mpi-prefix\n' "$(uname -n)" "$prefix" >&2
exit 127
)sh",
                       site.wrapper, shell_word(site.host.mpi_prefix), shell_word(site.device.mpi_prefix), choice,
                       use_prefix);
}

std::string launch_text(const LaunchSite& site) {
    std::string network;
    if (!site.network.empty()) {
        network = fmt::format(
            "export OMPI_MCA_oob_tcp_if_include={0} PRTE_MCA_prte_if_include={0}\n"
            "export OMPI_MCA_btl_tcp_if_include={0}\n",
            site.network);
    }
    return fmt::format(R"sh(#!/bin/sh
# Written by sluice appfile. Arguments go to mpirun. Settings that Open MPI 4 and 5 spell differently stand in pairs.
prefix={prefix}
{use_prefix}export OMPI_MCA_orte_launch_agent={wrapper} PRTE_MCA_prte_launch_agent={wrapper}
ssh_options='{ssh_options}'
export OMPI_MCA_plm_rsh_args="$ssh_options" PRTE_MCA_plm_ssh_args="$ssh_options"
# With --leave-session-attached each ssh stays, and ends the job when its node falls silent. Otherwise mpirun would
# wait for that node for ever.
export OMPI_MCA_plm_rsh_num_concurrent=1000000 PRTE_MCA_plm_ssh_num_concurrent=1000000
# That takes up to 12 s, and mpirun ignores it once a rank has aborted. sluice aborts 6 s into a silence at the soonest.
export OMPI_MCA_opal_abort_delay=10
# Only this node logs in to others, by their whole names, and by ssh even inside a Slurm job, which holds no card.
export OMPI_MCA_plm_rsh_no_tree_spawn=1 PRTE_MCA_plm_ssh_no_tree_spawn=1
export OMPI_MCA_orte_keep_fqdn_hostnames=1 PRTE_MCA_prte_keep_fqdn_hostnames=1
export OMPI_MCA_plm=^slurm PRTE_MCA_plm=^slurm OMPI_MCA_ras=^slurm PRTE_MCA_ras=^slurm
# Open MPI 5.0.7 gives this node a slot for each core, whatever the appfile says, if that names it by an address.
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
# Little is sent, so TCP will do, and both sides have it.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp
{network}exec mpirun --noprefix --leave-session-attached --bind-to none "$@" --app "$(dirname "$(readlink -f "$0")")/{appfile}"
)sh",
                       fmt::arg("prefix", shell_word(site.host.mpi_prefix)), fmt::arg("use_prefix", use_prefix),
                       fmt::arg("wrapper", site.wrapper), fmt::arg("ssh_options", ssh_options),
                       fmt::arg("network", network), fmt::arg("appfile", appfile_name));
}

std::vector<std::string> ssh_command(const std::string& node) {
    std::vector<std::string> words{"ssh", "-x"};
    for (std::string_view rest = ssh_options; !rest.empty();) words.emplace_back(take_until(rest, ' '));
    words.insert(words.end(), {node, "true"});
    return words;
}

std::string shell_word(std::string_view text) {
    const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || contains("/._-+", {&c, 1}); };
    if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string{text};
    return "'" + replaced(text, "'", R"('\'')") + "'";
}

}  // namespace sluice
