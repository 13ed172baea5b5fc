#include "model/selection.hpp"

namespace sluice {

bool Selection::lists_one_of(std::string_view partition_names) const {
    while (!partition_names.empty()) {
        if (is_listed(partitions, take_until(partition_names, ','))) return true;
    }
    return false;
}

}  // namespace sluice
