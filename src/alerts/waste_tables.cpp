#include "alerts/waste_tables.hpp"

#include <fmt/format.h>
#include <numeric>

namespace sluice {

Cell money_cell(std::optional<double> amount) {
    return amount ? Cell{round_to(*amount, 2), fmt::format("{:.2f}", round_to(*amount, 2))} : Cell{};
}

WasteRanking worst_of(WasteRanking ranking, std::size_t rows, bool has_prices) {
    const std::size_t most = std::min(ranking.size(), rows);
    std::vector<std::size_t> by_cpu(ranking.size());
    std::iota(by_cpu.begin(), by_cpu.end(), std::size_t{0});
    if (!has_prices) {
        std::stable_sort(by_cpu.begin(), by_cpu.end(), [&](std::size_t a, std::size_t b) {
            return ranking[a].second.unused[0] > ranking[b].second.unused[0];
        });
    }
    std::set<std::size_t> chosen;
    for (std::size_t turn = 0; chosen.size() < most; ++turn) chosen.insert(turn % 2 == 0 ? turn / 2 : by_cpu[turn / 2]);
    WasteRanking worst;
    for (const std::size_t place : chosen) worst.push_back(std::move(ranking[place]));
    return worst;
}

Table waste_table(const WasteRanking& ranking, const Column& name, bool has_prices, const std::string& currency) {
    using enum Column::Kind;
    const bool has_energy =
        std::any_of(ranking.begin(), ranking.end(), [](const auto& entry) { return entry.second.kwh > 0; });
    Table table{{{"rank", "", position},
                 name,
                 {"unused_cost", "Cost", has_prices ? real : hidden,
                  currency.empty() ? "(Unused)" : "(Unused, " + currency + ")"},
                 {"unused_gpu_hours", "GPU-Hours", integer, "(Unused)"},
                 {"unused_cpu_hours", "CPU-Hours", integer, "(Unused)"},
                 {"unused_gb_hours", "GB-Hours", integer, "(Unused)"},
                 {"gpu_coverage", "Coverage ", real, "(GPU)"},
                 {"cpu_coverage", "Coverage", real, "(CPU)"},
                 {"gpu_energy_kwh", "GPU-Energy", has_energy ? real : hidden, "(kWh)"}}};
    for (const auto& [who, waste] : ranking) {
        table.rows.push_back({{std::ssize(table.rows) + 1},
                              name_cell(who),
                              money_cell(waste.cost),
                              waste.unused_cell(1),
                              waste.unused_cell(0),
                              waste.unused_cell(2),
                              waste.coverage_cell(1),
                              waste.coverage_cell(0),
                              waste.kwh > 0 ? Cell{round_to(waste.kwh, 1)} : Cell{}});
    }
    return table;
}

Table cloud_table(const std::map<std::string, CloudBill>& bills, const ByPartition& node_prices) {
    using enum Column::Kind;
    Table table{{{"partition", "Partition"},
                 {"cost", "Cost", real},
                 {"lost_cost", "Of-It-Lost", real},
                 {"on_demand_cost", "On-Demand", real},
                 {"saving", "Saving", real},
                 {"discount_pays", "Pays"},
                 {"idle_node_hours", "Idle-Node-Hours", real},
                 {"idle_node_cost", "Idle-Cost", real}}};
    for (const auto& [partition, bill] : bills) {
        const auto saving = bill.paid && bill.on_demand ? std::optional{*bill.on_demand - *bill.paid} : std::nullopt;
        const auto node_price = node_prices[partition];
        table.rows.push_back(
            {{partition},
             money_cell(bill.paid),
             money_cell(bill.lost),
             money_cell(bill.on_demand),
             money_cell(saving),
             saving ? Cell{*saving > 0, *saving > 0 ? "yes" : "no"} : Cell{},
             bill.idle_hours ? Cell{round_to(*bill.idle_hours, 1)} : Cell{},
             money_cell(bill.idle_hours && node_price ? std::optional{*bill.idle_hours * *node_price} : std::nullopt)});
    }
    return table;
}

}  // namespace sluice
