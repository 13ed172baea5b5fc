// Reads what `sinfo` and `sacctmgr show events` print, by its header: in any order of columns, aligned or separated by
// | , ; or tabs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "base/zone.hpp"
#include "model/inventory.hpp"

namespace sluice {

constexpr std::string_view sinfo_format = "%V|%R|%c|%X|%Y|%Z|%m|%G|%N";
constexpr std::string_view events_format = "Cluster,NodeName,TimeStart,TimeEnd,StateRaw,TRES,ClusterNodes";

// As a person would type them, for messages.
std::string command_to_save_nodes();
std::string command_to_save_events();

enum class InventoryText : std::uint8_t { none, nodes, too_few_columns, events };

// From the start of a text. `too_few_columns` is sinfo's output without all that `read_inventory` needs.
InventoryText recognize_inventory(std::string_view start);

// Adds the nodes as they are at all times, or the events without saying which times they cover. A line that cannot be
// read is an Error that names it, since a total without it would be wrong.
void read_inventory(std::string_view text, const std::string& name, const Zone& zone, Inventory& into);

// Of up to 1 GiB, which may be compressed.
void read_inventory(const File& file, const Zone& zone, Inventory& into);

}  // namespace sluice
