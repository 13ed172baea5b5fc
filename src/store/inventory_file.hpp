// The file in which a store keeps its clusters' nodes and events: lines of cells between tabs, with a version and a
// checksum. It is replaced by rename, and a store without it is whole.
#pragma once

#include <string>
#include <string_view>

#include "model/inventory.hpp"

namespace sluice {

constexpr std::string_view inventory_name = "inventory.txt";

std::string format_inventory(const Inventory& inventory);
// `name` is for messages.
Inventory parse_inventory(std::string_view text, const std::string& name);

}  // namespace sluice
