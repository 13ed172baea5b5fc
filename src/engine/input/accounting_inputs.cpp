#include "engine/input/accounting_inputs.hpp"

#include <algorithm>
#include <filesystem>

namespace sluice {

AccountingInputs open_inputs(const std::vector<std::string>& paths, InputResolver& resolver, const Tick& tick,
                             const std::string& except) {
    AccountingInputs inputs;
    const auto take_store = [&](const std::string& folder) {
        if (!is_store(folder)) return false;
        std::error_code ignored;
        if (!std::filesystem::equivalent(folder, except, ignored)) inputs.stores.emplace_back(folder);
        return true;
    };
    inputs.files = resolver.resolve(paths, tick, take_store);
    return inputs;
}

}  // namespace sluice
