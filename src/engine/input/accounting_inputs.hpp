// What the paths of --input lead to: stores, also inside folders, and other files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/input_path.hpp"
#include "store/store.hpp"

namespace sluice {

struct AccountingInputs {
    std::vector<StoreSnapshot> stores;
    std::vector<InputPath> files;
    // What is known of repeats before any host reads.
    bool may_repeat_runs = true;
    std::vector<std::uint64_t> superseded_offsets = {};  // of records in the first file, in order
    std::vector<std::string> warnings = {};              // of the files that were passed over
};

// The store in the folder `except`, if any, is left out.
AccountingInputs open_inputs(const std::vector<std::string>& paths, InputResolver& resolver, const Tick& tick,
                             const std::string& except = {});

}  // namespace sluice
