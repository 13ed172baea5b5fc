#include "query/node_pools.hpp"

#include <algorithm>

#include "model/host_list.hpp"

namespace sluice {

// Makes the lanes of one cluster.
class NodePools::Builder {
public:
    Builder(NodePools& pools, const std::string& name, const ClusterInventory& cluster)
        : pools_{pools}, name_{name}, cluster_{cluster} {
        std::string_view list;  // a record without one keeps the last
        for (auto size = cluster.sizes.begin(); size != cluster.sizes.end(); ++size) {
            const auto next = std::next(size);
            const Window span{size->first, next == cluster.sizes.end() ? open_end : next->first};
            const auto add = [&](std::string_view node) {
                std::vector<Window>& spans = registered_[std::string{node}];
                if (spans.empty() || spans.back().end != span.start) spans.push_back(span);
                spans.back().end = span.end;
            };
            if (!size->second.node_list.empty()) list = size->second.node_list;
            if (!for_each_host(list, add)) without_list_.push_back(span);
        }
        if (cluster.sizes.empty()) without_list_.push_back({0, open_end});
        without_list_ = joined_spans(std::move(without_list_));
    }

    std::vector<Lane> lanes_of(const std::string& node, const std::vector<NodeEra>& eras) {
        std::set<std::string> models;
        for (const NodeEra& era : eras) {
            for (const auto& [model, count] : era.shape.gpus) models.insert(model);
        }
        if (pools_.resource_ == Resource::cpu) models = {""};
        std::vector<Lane> lanes;
        lanes.reserve(models.size());
        for (const std::string& model : models) lanes.push_back({model, {}});
        const std::vector<Window> down = cluster_.down_spans(node);
        std::int64_t time = 0;
        for (const std::int64_t end : changes_of(node, eras, down)) {
            const NodeShape* shape = shape_at(node, eras, time);
            for (Lane& lane : lanes) lane.stretches.push_back(stretch_of(node, lane, shape, holds(down, time), end));
            time = end;
        }
        return lanes;
    }

private:
    // The spans are joined.
    static bool holds(const std::vector<Window>& spans, std::int64_t time) {
        const auto found = std::partition_point(spans.begin(), spans.end(), [&](Window s) { return s.end <= time; });
        return found != spans.end() && found->start <= time;
    }

    std::set<std::int64_t> changes_of(const std::string& node, const std::vector<NodeEra>& eras,
                                      const std::vector<Window>& down) {
        std::set<std::int64_t> times{open_end};
        for (const NodeEra& era : eras) times.insert({era.span.start, era.span.end});
        for (const auto* spans :
             std::initializer_list<const std::vector<Window>*>{&down, &without_list_, &registered_[node]}) {
            for (const Window span : *spans) times.insert({span.start, span.end});
        }
        times.erase(0);
        return times;
    }

    // The controller's list tells to the second when a node was there. Snapshots tell its shape, and the rest without
    // one.
    const NodeShape* shape_at(const std::string& node, const std::vector<NodeEra>& eras, std::int64_t time) {
        const auto era =
            std::find_if(eras.begin(), eras.end(), [&](const NodeEra& each) { return time < each.span.end; });
        if (holds(registered_[node], time)) return era == eras.end() ? &eras.back().shape : &era->shape;
        return holds(without_list_, time) && era != eras.end() && era->span.start <= time ? &era->shape : nullptr;
    }

    Stretch stretch_of(const std::string& node, const Lane& lane, const NodeShape* shape, bool is_down,
                       std::int64_t end) {
        const bool is_gpu = pools_.resource_ == Resource::gpu;
        if (!shape || (is_gpu && !shape->gpus.contains(lane.gpu_model)))
            return {end, pools_.unlisted_lane(node).stretches.front().pool, 0};
        const HardwareChoice& choice = pools_.choice_;
        std::string model = lane.gpu_model;
        bool has_model = choice.has_gpu_model(model);
        if (!is_gpu && !shape->gpus.empty()) {
            model = shape->gpus.size() > 1 ? "mixed" : shape->gpus.begin()->first;
            has_model = std::any_of(shape->gpus.begin(), shape->gpus.end(),
                                    [&](const auto& entry) { return choice.has_gpu_model(entry.first); });
        }
        const bool is_chosen = has_model && choice.has_node(node) &&
                               (choice.has_partition("") ||
                                std::any_of(shape->partitions.begin(), shape->partitions.end(), choice.has_partition));
        return {end, pools_.number_of({name_, shape->partitions, model, is_chosen, is_down, !shape->gpus.empty()}),
                is_gpu ? shape->gpus.at(lane.gpu_model) : shape->cpus};
    }

    NodePools& pools_;
    const std::string& name_;
    const ClusterInventory& cluster_;
    std::map<std::string, std::vector<Window>> registered_;  // by node
    std::vector<Window> without_list_;
};

NodePools::NodePools(const Inventory& inventory, Resource resource, HardwareChoice choice)
    : resource_{resource}, choice_{std::move(choice)} {
    for (const bool is_chosen : {false, true})
        unlisted_[is_chosen ? 1 : 0].stretches = {
            {open_end, number_of({"", {}, "", is_chosen, false, false, false}), 0}};
    for (const auto& [name, cluster] : inventory) {
        Builder builder{*this, name, cluster};
        for (const auto& [node, eras] : cluster.nodes) lanes_[name][node] = builder.lanes_of(node, eras);
    }
}

std::uint32_t NodePools::number_of(const Pool& pool) {
    const auto [entry, is_new] = numbers_.try_emplace(pool, static_cast<std::uint32_t>(pools_.size()));
    if (is_new) pools_.push_back(pool);
    return entry->second;
}

void NodePools::for_each_stretch(Window span, const Visit& visit) const {
    for (const auto& [cluster, nodes] : lanes_) {
        for (const auto& [node, lanes] : nodes) {
            for (const Lane& lane : lanes) {
                std::int64_t start = span.start;
                for (const Stretch* stretch = lane.at(start); start < span.end; ++stretch) {
                    const std::int64_t end = std::min(stretch->end, span.end);
                    if (stretch->units > 0) visit(stretch->pool, {start, end}, stretch->units);
                    start = end;
                }
            }
        }
    }
}

const NodePools::LanesByNode* NodePools::nodes_of(std::string_view cluster) const {
    auto found = lanes_.find(cluster);
    if (found == lanes_.end()) found = lanes_.find("");
    return found == lanes_.end() ? nullptr : &found->second;
}

}  // namespace sluice
