// The tables of --waste-summary, from the figures that the alert has added up.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "alerts/prices.hpp"
#include "alerts/wording.hpp"
#include "model/rounding.hpp"
#include "model/table.hpp"

namespace sluice {

// Of one user or account.
struct Waste {
    ResourceHours unused{};
    std::optional<double> cost;
    double kwh = 0;
    ResourceHours held{};
    ResourceHours measured{};
    std::set<std::string> partitions;

    // Unknown if there were such hours and none was measured.
    Cell unused_cell(std::size_t i) const { return held[i] > 0 && measured[i] == 0 ? Cell{} : whole_cell(unused[i]); }
    Cell coverage_cell(std::size_t i) const {
        return held[i] > 0 ? Cell{round_to(std::min(1.0, measured[i] / held[i]), 2)} : Cell{};
    }
};
// By name, the worst first.
using WasteRanking = std::vector<std::pair<std::string, Waste>>;

// Of one cloud partition.
struct CloudBill {
    std::optional<double> paid, lost, on_demand, idle_hours;
};

Cell money_cell(std::optional<double> amount);

// Without prices, GPUs and CPUs cannot be weighed against each other, so the worst of each take turns.
WasteRanking worst_of(WasteRanking ranking, std::size_t rows, bool has_prices);

Table waste_table(const WasteRanking& ranking, const Column& name, bool has_prices, const std::string& currency);

Table cloud_table(const std::map<std::string, CloudBill>& bills, const ByPartition& node_prices);

}  // namespace sluice
