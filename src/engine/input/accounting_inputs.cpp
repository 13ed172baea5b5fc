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
    for (InputPath& input : resolver.resolve(paths, tick, take_store)) {
        if (input.passed_over.empty()) {
            inputs.files.push_back(std::move(input));
        } else {
            inputs.warnings.push_back(input.passed_over_message());
        }
    }
    return inputs;
}

}  // namespace sluice
