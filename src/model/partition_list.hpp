// A section's partitions as one text, which does not depend on the order in which they were configured.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sluice {

// Sorted, and each once. If "*" is among them and `all` is not empty, it stands for the whole list.
inline std::string partition_list(const std::vector<std::string>& names, std::string_view all = "",
                                  std::string_view separator = ",") {
    if (!all.empty() && is_listed(names, "*")) return std::string{all};
    return join(std::set(names.begin(), names.end()), separator);
}

}  // namespace sluice
