#include "engine/input/inventory_sources.hpp"

#include <algorithm>

#include "accounting/inventory_text.hpp"
#include "accounting/sinfo.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "model/host_list.hpp"

namespace sluice {
namespace {

bool has_nodes(const Inventory& inventory) {
    return std::any_of(inventory.begin(), inventory.end(),
                       [](const auto& entry) { return !entry.second.nodes.empty(); });
}

void keep_chosen_clusters(Inventory& inventory, const Selection& selection) {
    if (selection.clusters.empty()) return;
    std::erase_if(inventory, [&](const auto& entry) {
        return !entry.first.empty() && !is_listed(selection.clusters, entry.first);
    });
}

void rename_cluster(Inventory& inventory, const std::string& from, const std::string& to) {
    if (auto entry = inventory.extract(from)) inventory[to].merge(entry.mapped());
}

bool has_events_of(const ClusterInventory& events, const ClusterInventory& nodes) {
    bool has_one = false;
    const auto look_up = [&](std::string_view node) { has_one = has_one || nodes.nodes.contains(node); };
    for (const auto& [node, spans] : events.down) look_up(node);
    if (!events.sizes.empty()) for_each_host(events.sizes.rbegin()->second.node_list, look_up);
    return has_one;
}

// Without -M, sinfo does not say whose nodes it shows, though sacctmgr does.
void name_unnamed(Inventory& inventory, const Selection& selection) {
    if (!inventory.contains("")) return;
    std::vector<std::string> names;
    for (const auto& [name, cluster] : inventory) {
        if (!name.empty() && (inventory.size() == 2 || has_events_of(cluster, inventory.at("")))) names.push_back(name);
    }
    if (names.size() != 1) names = selection.clusters;
    if (names.size() == 1) rename_cluster(inventory, "", names.front());
}

// The time for which stores have all the jobs, if they are the whole input and were filled from sacct.
std::optional<Window> fetched_span(const AccountingInputs& inputs, const WorkPlan& work) {
    if (std::any_of(work.files.begin(), work.files.end(), [](const AccountingFile& file) { return !file.segment; }))
        return std::nullopt;
    TimeSpan span;
    for (const StoreSnapshot& store : inputs.stores) {
        const Manifest& manifest = store.manifest();
        TimeSpan fetched;
        for (const auto& [clusters, windows] : manifest.fetched) {
            for (const Window window : windows) {
                fetched.add(window.start);
                fetched.add(window.end);
            }
        }
        Maybe last_job;
        for (const Segment& segment : manifest.segments) keep_max(last_job, segment.reach.most);
        // Files do not say which times they cover. As a rule they hold the years before the first call to sacct.
        if (!fetched.most || last_job > *fetched.most + day_s) return std::nullopt;
        span.add(manifest.records_read.empty() && manifest.covered.empty() ? fetched.least : 0);
        span.add(fetched.most);
    }
    return span.most ? std::optional{Window{*span.least, *span.most}} : std::nullopt;
}

}  // namespace

Inventory read_saved_inventory(const Request& request, const WorkPlan& work, std::vector<std::string>& warnings) {
    Inventory nodes;
    Inventory events;
    std::vector<std::string> too_narrow;
    for (const auto& [input, kind] : work.inventory_files) {
        if (kind == InventoryText::too_few_columns) {
            too_narrow.push_back(input.name);
        } else {
            read_inventory(input.open(), request.spec.dump_zone(), kind == InventoryText::nodes ? nodes : events);
        }
    }
    if (!too_narrow.empty() && !has_nodes(nodes)) {
        warnings.push_back(
            fmt::format("{} lacks one of the columns NODELIST, PARTITION, CPUS and GRES; save it again with: {}",
                        too_narrow.front(), command_to_save_nodes()));
    }
    for (auto& [name, cluster] : nodes) cluster.first_seen = cluster.last_seen = request.spec.context.now;
    for (auto& [name, cluster] : events) cluster.events_known = {{0, request.spec.context.now}};
    merge_inventory(nodes, events);
    name_unnamed(nodes, request.spec.selection);
    keep_chosen_clusters(nodes, request.spec.selection);
    return nodes;
}

Inventory read_stored_inventory(const Request& request, const AccountingInputs& inputs) {
    Inventory inventory;
    for (const StoreSnapshot& store : inputs.stores) merge_inventory(inventory, read_inventory_of(store.folder()));
    keep_chosen_clusters(inventory, request.spec.selection);
    return inventory;
}

void gather_capacity_input(const Request& request, const AccountingInputs& inputs, const WorkPlan& work,
                           const Tick& tick, CapacityInput& into, std::vector<std::string>& warnings) {
    const Selection& selection = request.spec.selection;
    const std::int64_t now = request.spec.context.now;
    const std::optional<Window> fetched = fetched_span(inputs, work);
    into.span = selection.window.value_or(Window{0, now});
    if (fetched) into.span = {std::max(into.span.start, fetched->start), std::min(into.span.end, fetched->end)};
    into.span.end = std::min(into.span.end, now);
    into.has_all_jobs = request.is_live() || (fetched && fetched->start > 0);

    const auto lacks_nodes = [&](const Unit& unit) {
        return !work.files[unit.file].layout.fields().has(Field::node_list);
    };
    into.lacks_node_lists = std::any_of(work.units.begin(), work.units.end(), lacks_nodes);
    if (into.lacks_node_lists) return;

    Inventory& inventory = into.inventory = read_stored_inventory(request, inputs);
    const Inventory saved = read_saved_inventory(request, work, warnings);
    // Saved nodes were given for this question, and not as the latest of a store's snapshots.
    for (const auto& [name, cluster] : saved) {
        if (!cluster.nodes.empty()) inventory[name].nodes.clear();
    }
    merge_inventory(inventory, saved);
    name_unnamed(inventory, selection);
    into.is_saved = has_nodes(inventory);
    if (has_nodes(inventory)) {
        const bool are_jobs_unnamed = work.file_without(Field::cluster) && work.unnamed_cluster.empty();
        if (are_jobs_unnamed && inventory.size() == 1)
            rename_cluster(inventory, std::string{inventory.begin()->first}, "");
        if (are_jobs_unnamed && !inventory.contains(""))
            fail_usage(
                "the jobs have no Cluster column, and the nodes are those of several clusters; name one with -M");
    } else if (request.is_live() || (request.spec.task == Task::capacity && is_on_path("sinfo"))) {
        into.has_all_jobs = request.is_live();
        merge_inventory(inventory, ask_slurm_for_inventory(selection.clusters, into.span.start, now, tick, warnings));
    }
}

}  // namespace sluice
