#include "model/inventory.hpp"

#include <algorithm>

namespace sluice {
namespace {

using NodeEras = decltype(ClusterInventory::nodes);

void append_eras(NodeEras& into, const NodeEras& from, Window within) {
    for (const auto& [name, eras] : from) {
        for (const NodeEra& era : eras) {
            const Window span{std::max(era.span.start, within.start), std::min(era.span.end, within.end)};
            if (span.start >= span.end) continue;
            std::vector<NodeEra>& kept = into[name];
            if (!kept.empty() && kept.back().span.end == span.start && kept.back().shape == era.shape) {
                kept.back().span.end = span.end;
            } else {
                kept.push_back({span, era.shape});
            }
        }
    }
}

void merge_nodes(ClusterInventory& into, const ClusterInventory& other) {
    if (other.nodes.empty()) return;
    if (into.nodes.empty()) {
        std::tie(into.nodes, into.first_seen, into.last_seen) =
            std::tie(other.nodes, other.first_seen, other.last_seen);
        return;
    }
    const bool is_other_later = other.last_seen >= into.last_seen;
    const ClusterInventory& earlier = is_other_later ? into : other;
    const ClusterInventory& later = is_other_later ? other : into;
    const std::int64_t change = std::max(earlier.last_seen, later.first_seen);
    NodeEras nodes;
    append_eras(nodes, earlier.nodes, {0, change});
    append_eras(nodes, later.nodes, {change, open_end});
    into.nodes = std::move(nodes);
    into.first_seen = std::min(into.first_seen, other.first_seen);
    into.last_seen = std::max(into.last_seen, other.last_seen);
}

}  // namespace

void ClusterInventory::merge(const ClusterInventory& other) {
    merge_nodes(*this, other);
    for (const auto& [node, events] : other.down) {
        for (const auto& [start, end] : events) add_down(node, {start, end});
    }
    for (const auto& [start, size] : other.sizes) {
        ClusterSize& kept = sizes[start];
        if (size.cpus) kept.cpus = size.cpus;
        if (!size.node_list.empty()) kept.node_list = size.node_list;
    }
    events_known.insert(events_known.end(), other.events_known.begin(), other.events_known.end());
    events_known = joined_spans(std::move(events_known));
}

void ClusterInventory::add_down(const std::string& node, Window span) {
    // A node can change its state twice in a second, and the first of those events must not end the second.
    if (span.start >= span.end) return;
    std::int64_t& end = down[node].try_emplace(span.start, span.end).first->second;
    end = std::min(end, span.end);
}

void ClusterInventory::forget_events_before(std::int64_t time) {
    for (auto& [node, events] : down) std::erase_if(events, [&](const auto& event) { return event.second <= time; });
    std::erase_if(down, [](const auto& entry) { return entry.second.empty(); });
    for (Window& span : events_known) span.start = std::max(span.start, time);
    events_known = joined_spans(std::move(events_known));
}

bool ClusterInventory::knows_events_in(Window span) const {
    return std::any_of(events_known.begin(), events_known.end(),
                       [&](Window known) { return known.start <= span.start && span.end <= known.end; });
}

std::vector<Window> ClusterInventory::down_spans(std::string_view node) const {
    std::vector<Window> spans;
    for (const std::string_view name : {node, std::string_view{}}) {
        const auto events = down.find(name);
        if (events == down.end()) continue;
        for (const auto& [start, end] : events->second) spans.push_back({start, end});
    }
    return joined_spans(std::move(spans));
}

void merge_inventory(Inventory& into, const Inventory& other) {
    for (const auto& [name, cluster] : other) into[name].merge(cluster);
}

std::vector<Window> joined_spans(std::vector<Window> spans) {
    std::sort(spans.begin(), spans.end(), [](Window a, Window b) { return a.start < b.start; });
    std::vector<Window> joined;
    for (const Window span : spans) {
        if (span.start >= span.end) continue;
        if (joined.empty() || joined.back().end < span.start) joined.push_back(span);
        joined.back().end = std::max(joined.back().end, span.end);
    }
    return joined;
}

}  // namespace sluice
