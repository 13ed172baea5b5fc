// Walks a sorted list in groups of neighbours that have the same key.
#pragma once

#include <algorithm>
#include <functional>
#include <span>

namespace sluice {

// `visit` gets each group as a span, and may change its items or their order.
template <class Item, class Key, class Visit>
void for_each_alike(std::span<Item> items, Key key, Visit visit) {
    for (auto begin = items.begin(); begin != items.end();) {
        const auto end = std::find_if(begin + 1, items.end(), [&](const Item& each) {
            return std::invoke(key, each) != std::invoke(key, *begin);
        });
        visit(std::span<Item>{begin, end});
        begin = end;
    }
}

}  // namespace sluice
