#include "model/selection.hpp"

namespace sluice {

bool Selection::lists_one_of(std::string_view partition_names) const {
    while (!partition_names.empty()) {
        if (is_listed(partitions, take_until(partition_names, ','))) return true;
    }
    return false;
}

std::string Selection::describe_filters() const {
    std::vector<std::string> parts;
    if (!partitions.empty()) parts.push_back("partition " + join(partitions, " or "));
    if (!filter.is_empty()) parts.push_back(filter.describe());
    return join(parts, ", ");
}

}  // namespace sluice
