#include "ranks/bluefield.hpp"

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

// Empty if it cannot be read.
std::string attribute(const fs::path& path) {
    std::string line;
    std::getline(std::ifstream{path}, line);
    return std::string{trim(line)};
}

std::set<fs::path> entries_of(const fs::path& folder) {
    std::error_code ignored;
    return {fs::directory_iterator{folder, ignored}, fs::directory_iterator{}};
}

std::string model_of(const fs::path& function) {
    if (attribute(function / "vendor") != "0x15b3") return "";
    const std::string device = attribute(function / "device");
    if (device == "0xa2d6") return "BlueField-2";
    if (device == "0xa2dc") return "BlueField-3";
    return device == "0xa2df" ? "BlueField-4" : "";
}

// The word of a setting's current value. With -e there are three: the default, the current and the next boot's.
std::string setting_in(std::string_view output, std::string_view name) {
    while (!output.empty()) {
        std::istringstream line{std::string{take_line(output)}};
        std::vector<std::string> words;
        for (std::string word; line >> word;) {
            if (word != "*" && word != "RO") words.push_back(word);
        }
        if (words.size() < 2 || words[0] != name) continue;
        const std::string& value = words[words.size() == 4 ? 2 : 1];
        return value.substr(0, value.find('('));
    }
    return "";
}

CardMode ask_mlxconfig(const std::string& pci_address, const Tick& tick) {
    try {
        const File file = run_command({{"mlxconfig", "-d", pci_address, "-e", "q"}, {}, 30}, tick).output;
        return mode_in_mlxconfig(file.first_bytes(1 << 20));
    } catch (const Error&) {
        return CardMode::unknown;
    }
}

}  // namespace

std::string_view name_of(CardMode mode) {
    return mode == CardMode::dpu         ? "dpu"
           : mode == CardMode::separated ? "separated"
           : mode == CardMode::nic       ? "nic"
                                         : "";
}

CardMode mode_in_mlxconfig(std::string_view output) {
    const std::string model = setting_in(output, "INTERNAL_CPU_MODEL");
    if (model == "SEPARATED_HOST") return CardMode::separated;
    // NIC mode is a switch within the embedded model.
    const std::string engine = setting_in(output, "INTERNAL_CPU_OFFLOAD_ENGINE");
    if (engine == "DISABLED") return CardMode::nic;
    return model == "EMBEDDED_CPU" && engine == "ENABLED" ? CardMode::dpu : CardMode::unknown;
}

Card find_card(const std::string& sysfs_root, const Tick& tick) {
    const fs::path root{sysfs_root};
    Card card;
    for (const fs::path& function : entries_of(root / "bus/pci/devices")) {
        const std::string model = model_of(function);
        if (!model.empty() && card.model.empty()) card = {model, function.filename()};
    }
    const std::set<fs::path> interfaces = entries_of(root / "class/net");
    const bool has_representor =
        interfaces.contains(root / "class/net/pf0hpf") || interfaces.contains(root / "class/net/pf1hpf");
    card.is_arm_side = has_representor || contains(attribute(root / "class/dmi/id/product_name"), "BlueField");
    if (card.is_arm_side && card.model.empty()) card.model = "BlueField";
    if (has_representor) {
        card.mode = CardMode::dpu;
    } else if (!card.pci_address.empty()) {
        card.mode = ask_mlxconfig(card.pci_address, tick);
    }
    return card;
}

}  // namespace sluice
