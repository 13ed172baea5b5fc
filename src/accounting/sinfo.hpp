// What the controllers know of their nodes, which accounting does not record.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "model/inventory.hpp"
#include "model/threads_per_core.hpp"

namespace sluice {

using ThreadsByCluster = std::map<std::string, ThreadsPerCore::ByNode, std::less<>>;

// One call for these clusters, or for all if none is named. An Error if it fails, or names no node.
ThreadsByCluster ask_sinfo_for_threads(const std::vector<std::string>& clusters, const Tick& tick);

// The nodes as they are `now`, and the events from `since` on, of these clusters or else of all. What Slurm does not
// tell is left out, and `failures` gets the reason.
Inventory ask_slurm_for_inventory(const std::vector<std::string>& clusters, std::int64_t since, std::int64_t now,
                                  const Tick& tick, std::vector<std::string>& failures);

}  // namespace sluice
