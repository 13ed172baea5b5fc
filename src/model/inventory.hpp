// What clusters have, and had: their nodes, when each was down, and the sizes that Slurm recorded for the whole.
// Accounting knows none of this. It comes from `sinfo` and `sacctmgr show events`.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/selection.hpp"

namespace sluice {

// The end of a span that has none yet.
constexpr std::int64_t open_end = std::int64_t{1} << 52;

struct NodeShape {
    std::int64_t cpus = 0;
    Maybe sockets = {};
    Maybe cores_per_socket = {};
    Maybe threads_per_core = {};
    Maybe memory_mib = {};
    std::map<std::string, std::int64_t> gpus = {};  // by model, in lower case; the empty one is untyped
    std::set<std::string> partitions = {};

    bool operator==(const NodeShape&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(cpus, sockets, cores_per_socket, threads_per_core, memory_mib, gpus, partitions);
    }
};

// A time in which a node stayed the same.
struct NodeEra {
    Window span{0, open_end};
    NodeShape shape = {};

    template <class Archive>
    void serialize(Archive& archive) {
        archive(span, shape);
    }
};

// As the controller registered it. It holds until the next one.
struct ClusterSize {
    Maybe cpus = {};
    std::string node_list = {};  // empty if unknown

    template <class Archive>
    void serialize(Archive& archive) {
        archive(cpus, node_list);
    }
};

struct ClusterInventory {
    std::map<std::string, std::vector<NodeEra>, std::less<>> nodes;  // each one's eras are in order, and do not overlap
    // Of the snapshots of sinfo that made those.
    std::int64_t first_seen = 0;
    std::int64_t last_seen = 0;

    // By node, the end of each event by its start. Under the empty name, the controller was away.
    std::map<std::string, std::map<std::int64_t, std::int64_t>, std::less<>> down;
    std::map<std::int64_t, ClusterSize> sizes;  // by their start
    std::vector<Window> events_known;           // the times for which those two are complete, joined

    // The nodes that were seen later count from when they were seen. Of two records of one event, the ended one counts.
    void merge(const ClusterInventory& other);
    void add_down(const std::string& node, Window span);
    void forget_events_before(std::int64_t time);

    bool knows_events_in(Window span) const;
    // Joined, and with the times when the controller was away.
    std::vector<Window> down_spans(std::string_view node) const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(nodes, first_seen, last_seen, down, sizes, events_known);
    }
};

// By cluster. Saved output that names none is under the empty name.
using Inventory = std::map<std::string, ClusterInventory, std::less<>>;

void merge_inventory(Inventory& into, const Inventory& other);

// In order, with those that meet or overlap made one.
std::vector<Window> joined_spans(std::vector<Window> spans);

}  // namespace sluice
