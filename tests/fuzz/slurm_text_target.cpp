// What sinfo, sacctmgr and sstat print, and a store's file of nodes. The first byte picks the reader.
#include "accounting/inventory_text.hpp"
#include "accounting/sstat.hpp"
#include "fuzz/target.hpp"
#include "store/inventory_file.hpp"
#include "store/manifest.hpp"

namespace sluice {
namespace {

// A store gives back all that was read from Slurm's text.
void read_saved_text(std::string_view text) {
    const InventoryText kind = recognize_inventory(text);
    if (kind != InventoryText::nodes && kind != InventoryText::events) return;
    Inventory inventory;
    read_inventory(text, "input", new_york(), inventory);
    const std::string stored = format_inventory(inventory);
    require(format_inventory(parse_inventory(stored, "inventory")) == stored);
    for (const auto& [name, cluster] : inventory) {
        for (const auto& [node, events] : cluster.down) {
            for (const Window span : cluster.down_spans(node)) require(span.start <= span.end);
        }
    }
}

void read_stored_file(std::string_view text) {
    const Inventory inventory = parse_inventory(fmt::format("{}checksum\t{}\n", text, checksum_of(text)), "inventory");
    require(parse_inventory(format_inventory(inventory), "inventory").size() == inventory.size());
}

}  // namespace

void fuzz(std::string_view bytes) {
    switch (take_choice(bytes, 3)) {
        case 0: return read_saved_text(bytes);
        case 1: return read_stored_file(bytes);
        default:
            for (const auto& [job, use] : parse_sstat(bytes))
                require(use.cpu_ms.value_or(0) >= 0 && use.memory_bytes.value_or(0) >= 0);
    }
}

}  // namespace sluice
