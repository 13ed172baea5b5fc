// The BlueField card that a rank runs on, or that its host holds, and the card's mode. Nothing here changes the card.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace sluice {

enum class CardMode : std::uint8_t { unknown, dpu, separated, nic };

std::string_view name_of(CardMode mode);

struct Card {
    std::string model;  // empty: there is none
    std::string pci_address;
    bool is_arm_side = false;
    CardMode mode = CardMode::unknown;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(model, pci_address, is_arm_side, mode);
    }
};

// Representors prove DPU mode, but their absence proves nothing: InfiniBand ports and a BlueField-4 may have none. Then
// mlxconfig is asked, which needs root, and without its answer the mode is unknown.
Card find_card(const std::string& sysfs_root, const Tick& tick);

// From the output of `mlxconfig q`, with or without -e.
CardMode mode_in_mlxconfig(std::string_view output);

}  // namespace sluice
