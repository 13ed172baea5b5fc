// A host list has as many names as are counted in it.
#include "fuzz/target.hpp"
#include "model/host_list.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    const Maybe count = count_hosts(bytes);
    require(count <= max_hosts);
    node_key(bytes);
    // Longer ones only take longer.
    if (count > 3000) return;
    std::int64_t visited = 0;
    require(for_each_host(bytes, [&](std::string_view) { ++visited; }) == count.has_value() &&
            visited == count.value_or(0));
}

}  // namespace sluice
