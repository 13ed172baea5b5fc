// An inventory's CPUs or GPUs as pools of like hardware, and a way to spread each job over the pools that it ran on.
//
// A job's CPUs or GPUs are divided among its nodes by their sizes, since accounting does not say how they were placed.
// The pools follow from the inventory and the choice alone, so every rank numbers them alike.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <algorithm>
#include <array>
#include "model/inventory.hpp"
#include "query/spread.hpp"
#include "query/terms.hpp"

namespace sluice {

struct Pool {
    std::string cluster;
    std::set<std::string> partitions;
    std::string gpu_model;  // of CPUs, that of their node: empty without GPUs or their type, and "mixed" for several
    bool is_chosen = true;
    bool is_down = false;
    bool has_gpus = false;  // its nodes do
    bool is_listed = true;  // else it stands for all that the inventory lacks

    auto operator<=>(const Pool&) const = default;
};

// Which hardware a question is about.
struct HardwareChoice {
    std::function<bool(std::string_view)> has_node;
    std::function<bool(std::string_view)> has_partition;
    std::function<bool(std::string_view)> has_gpu_model;
};

class NodePools {
public:
    // From the end of the one before.
    struct Stretch {
        std::int64_t end;
        std::uint32_t pool;
        std::int64_t units;  // 0 while the inventory lacks them
    };
    // The CPUs of one node, or its GPUs of one model, at all times.
    struct Lane {
        std::string gpu_model;
        std::vector<Stretch> stretches;

        const Stretch* at(std::int64_t time) const {
            return &*std::partition_point(stretches.begin(), stretches.end(),
                                          [&](const Stretch& each) { return each.end <= time; });
        }
    };
    using LanesByNode = std::map<std::string, std::vector<Lane>, std::less<>>;
    using Visit = std::function<void(std::uint32_t pool, Window span, std::int64_t units)>;

    NodePools(const Inventory& inventory, Resource resource, HardwareChoice choice);

    Resource resource() const { return resource_; }
    const Pool& operator[](std::uint32_t pool) const { return pools_[pool]; }
    // All that the inventory has within `span`.
    void for_each_stretch(Window span, const Visit& visit) const;

    // Null if it has no nodes of that cluster. Nodes of no named cluster serve any other.
    const LanesByNode* nodes_of(std::string_view cluster) const;
    const Lane& unlisted_lane(std::string_view node) const { return unlisted_[choice_.has_node(node) ? 1 : 0]; }

private:
    class Builder;

    std::uint32_t number_of(const Pool& pool);

    Resource resource_;
    HardwareChoice choice_;
    std::vector<Pool> pools_;
    std::map<Pool, std::uint32_t> numbers_;
    std::map<std::string, LanesByNode, std::less<>> lanes_;  // by cluster
    std::array<Lane, 2> unlisted_;
};

// What the name of a part stands for.
struct PoolPeriod {
    Resource resource;
    std::uint32_t pool;
    std::int64_t first_day;  // of its period; 0 without a calendar

    static PoolPeriod named(std::string_view name);
    auto operator<=>(const PoolPeriod&) const = default;
};

// The spreads of one query, which number their parts together. The pools must outlive them.
class PoolSpreads {
public:
    // Only what lies in `span` counts.
    PoolSpreads(Window span, const std::optional<Calendar>& calendar);

    // A part reaches from and to a number of the job's CPU-seconds or GPU-seconds.
    std::shared_ptr<Spread> over_hours(const NodePools& pools) const;
    // One part for a job that started in the span: in that period, on the first chosen pool that it got.
    std::shared_ptr<Spread> at_start(const NodePools& pools) const;

    struct Shared;

private:
    std::shared_ptr<Shared> shared_;
};

}  // namespace sluice
