#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "accounting/inventory_text.hpp"
#include "base/error.hpp"
#include "store/inventory_file.hpp"
#include "support/mutation.hpp"

namespace sluice {
namespace {

std::int64_t cpus_at(const ClusterInventory& cluster, const std::string& node, std::int64_t time) {
    const auto eras = cluster.nodes.find(node);
    if (eras == cluster.nodes.end()) return 0;
    std::int64_t cpus = 0;
    for (const NodeEra& era : eras->second) cpus += era.span.start <= time && time < era.span.end ? era.shape.cpus : 0;
    return cpus;
}

TEST(Inventory, ANodeIsAsTheLastSnapshotSawItAlsoWhenTwoStoresAreMerged) {
    std::mt19937 random{15};
    for (int round = 0; round < 200; ++round) {
        std::vector<ClusterInventory> snapshots(6);
        std::array<ClusterInventory, 2> halves;
        for (std::size_t day = 0; day < snapshots.size(); ++day) {
            ClusterInventory& snapshot = snapshots[day];
            snapshot.first_seen = snapshot.last_seen = static_cast<std::int64_t>(100 * (day + 1));
            for (const std::string node : {"a", "b", "c"}) {
                if (node == "a" || random() % 3 > 0) snapshot.nodes[node] = {{.shape = {random() % 2 > 0 ? 8 : 16}}};
            }
            halves[day / 3].merge(snapshot);
        }
        const std::size_t into = random() % 2;
        halves[into].merge(halves[1 - into]);
        for (std::int64_t time = 0; time < 800; time += 50) {
            const auto day = static_cast<std::size_t>(std::clamp<std::int64_t>(time / 100 - 1, 0, 5));
            for (const std::string node : {"a", "b", "c"})
                ASSERT_EQ(cpus_at(halves[into], node, time), cpus_at(snapshots[day], node, time)) << round;
        }
    }
}

TEST(Inventory, TheEndedRecordOfAnEventCountsWhicheverCameFirst) {
    for (const bool is_open_first : {false, true}) {
        ClusterInventory cluster;
        cluster.add_down("a", {10, is_open_first ? open_end : 20});
        cluster.add_down("a", {10, is_open_first ? 20 : open_end});
        EXPECT_EQ(cluster.down_spans("a").at(0).end, 20);
    }
}

TEST(Inventory, WhateverIsReadFromDamagedTextIsStoredWhole) {
    const std::string text =
        "CLUSTER: "
        "x\nNODELIST|PARTITION|CPUS|S:C:T|GRES\nn[1-3]|a*|8|1:4:2|gpu:h100:4(S:0,1),gpu:2\nm|b|4|1:4:1|(null)\n"
        "Cluster|NodeName|TimeStart|TimeEnd|StateRaw|TRES|Cluster Nodes\n"
        "x||1773144000|Unknown|0|cpu=28|n[1-3],m\nx|m|1773144000|1773145000|1||\n";
    std::mt19937 random{15};
    int stored = 0;
    for (int round = 0; round < 3000; ++round) {
        Inventory inventory;
        try {
            read_inventory(mutated(text, "|,:()[]-*+ \t\n\"09a", random), "nodes.txt", {}, inventory);
        } catch (const Error& error) {
            ASSERT_TRUE(std::string_view{error.what()}.starts_with("nodes.txt, line ")) << error.what();
            continue;
        }
        const std::string file = format_inventory(inventory);
        ASSERT_EQ(format_inventory(parse_inventory(file, "inventory.txt")), file);
        ++stored;
    }
    EXPECT_GT(stored, 1000);
}

}  // namespace
}  // namespace sluice
