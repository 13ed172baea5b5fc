// Keeps the clusters' nodes and events in a store. The jobs matter more, so no failure here ends an ingest: it is a
// warning, and the store keeps what it had.
#pragma once

#include <string>
#include <vector>

#include "engine/ingest/removal.hpp"
#include "engine/input/work_plan.hpp"

namespace sluice {

class InventoryKeeper {
public:
    InventoryKeeper(const StoreWriter& store, const Request& request, bool rereads, std::vector<std::string>& warnings)
        : store_{store}, request_{request}, rereads_{rereads}, warnings_{warnings} {}

    // Saved output, and what other stores have. With `rereads`, the first replaces what this store has.
    void add_inputs(const AccountingInputs& inputs, const WorkPlan& work);
    // Gives the reasons for what Slurm did not tell.
    std::vector<std::string> add_from_slurm(const Tick& tick);
    void remove(const Removal& removal);

private:
    void change(const std::function<void(Inventory&)>& edit);

    const StoreWriter& store_;
    const Request& request_;
    bool rereads_;
    std::vector<std::string>& warnings_;
};

}  // namespace sluice
