// Fetches from sacct what a store lacks, a slice of time after another.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/ingest/ingest.hpp"
#include "engine/input/external_summaries.hpp"
#include "store/store.hpp"

namespace sluice {

// The parts of `wanted` that are not among `fetched`. Each reaches a little into the fetched time before it, since
// records and summaries reach slurmdbd late.
std::vector<Window> windows_to_fetch(Window wanted, const std::vector<Window>& fetched);

// It stores and commits a slice's files.
using LoadFiles = std::function<void(std::vector<InputPath>, const ExternalSummaries&)>;

// The first fetch begins, for each cluster, where the store's jobs end. Gives the warnings.
std::vector<std::string> fetch_history(StoreWriter& store, const Request& request, bool rereads, const Tick& tick,
                                       const LoadFiles& load);

}  // namespace sluice
