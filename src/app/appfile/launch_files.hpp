// The text of the three files that start a job on hosts and cards. Each serves Open MPI 4.1 and 5 alike.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/launch_site.hpp"

namespace sluice {

constexpr std::string_view appfile_name = "sluice.app";

// How many ranks each of `nodes` nodes gets: as even as can be, the first ones more.
std::vector<std::int64_t> spread_ranks(const Side& side, std::size_t nodes);

// A line for each node. `arguments` are sluice's own.
std::string appfile_text(const LaunchSite& site, const std::vector<std::string>& arguments);

// The script that starts a node's daemon from that node's own Open MPI.
std::string wrapper_text(const LaunchSite& site);

// The script that calls mpirun on the appfile beside it.
std::string launch_text(const LaunchSite& site);

// With the options of the launch, so that a node which answers this will answer mpirun.
std::vector<std::string> ssh_command(const std::string& node);

// One word for sh, in quotes if it needs them.
std::string shell_word(std::string_view text);

}  // namespace sluice
