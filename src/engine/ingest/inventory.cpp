#include "engine/ingest/inventory.hpp"

#include "accounting/sinfo.hpp"
#include "base/error.hpp"
#include "engine/input/inventory_sources.hpp"
#include "store/inventory_file.hpp"

namespace sluice {

void InventoryKeeper::change(const std::function<void(Inventory&)>& edit) {
    try {
        Inventory inventory = read_inventory_of(store_.folder());
        const std::string before = format_inventory(inventory);
        edit(inventory);
        if (format_inventory(inventory) != before) store_.replace_inventory(inventory);
    } catch (const Error& error) {
        warnings_.push_back(fmt::format("the store's nodes and down times stay as they were: {}", error.what()));
    }
}

void InventoryKeeper::add_inputs(const AccountingInputs& inputs, const WorkPlan& work) {
    if (inputs.stores.empty() && work.inventory_files.empty()) return;
    change([&](Inventory& inventory) {
        merge_inventory(inventory, read_stored_inventory(request_, inputs));
        for (const auto& [name, saved] : read_saved_inventory(request_, work, warnings_)) {
            ClusterInventory& kept = inventory[name];
            if (rereads_ && !saved.nodes.empty()) kept.nodes.clear();
            if (rereads_ && !saved.events_known.empty())
                kept = {kept.nodes, kept.first_seen, kept.last_seen, {}, {}, {}};
            kept.merge(saved);
        }
    });
}

std::vector<std::string> InventoryKeeper::add_from_slurm(const Tick& tick) {
    const std::vector<std::string>& clusters = request_.spec.selection.clusters;
    std::vector<std::string> failures;
    change([&](Inventory& inventory) {
        Maybe since;
        for (const auto& [name, cluster] : inventory) {
            if (clusters.empty() || is_listed(clusters, name))
                keep_min(since, cluster.events_known.empty() ? 0 : cluster.events_known.back().end);
        }
        const std::int64_t now = request_.spec.context.now;
        Inventory news = ask_slurm_for_inventory(clusters, rereads_ ? 0 : since.value_or(0), now, tick, failures);
        const auto is_new = [&](const auto& entry) { return !inventory.contains(entry.first); };
        // A cluster that is new to the store needs its earlier events too.
        if (!rereads_ && since > 0 && std::any_of(news.begin(), news.end(), is_new))
            news = ask_slurm_for_inventory(clusters, 0, now, tick, failures = {});
        merge_inventory(inventory, news);
    });
    return failures;
}

void InventoryKeeper::remove(const Removal& removal) {
    change([&](Inventory& inventory) {
        for (auto& [name, cluster] : inventory) {
            if (removal.clusters.empty() || is_listed(removal.clusters, name))
                cluster.forget_events_before(removal.before);
        }
    });
}

}  // namespace sluice
