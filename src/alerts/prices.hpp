// A section's figures by partition, such as prices. "*" stands for every partition that is not named.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include <set>
#include "base/error.hpp"
#include "base/text.hpp"
#include "config/section.hpp"

namespace sluice {

class ByPartition {
public:
    ByPartition(const Section& section, std::string_view key) {
        for (const auto& [partition, text] : section.map(key)) {
            const auto value = parse_config_number(text);
            if (!value || *value > 1e9)
                fail_usage("{}: {} must be a number from 0 up, such as 0.05, not {}", section.place(key), partition,
                           excerpt(text));
            values_[partition] = *value;
        }
    }

    bool is_empty() const { return values_.empty(); }

    void add_partitions_to(std::set<std::string>& names) const {
        for (const auto& [partition, value] : values_) names.insert(partition);
    }

    std::optional<double> operator[](std::string_view partition) const {
        auto found = values_.find(partition);
        if (found == values_.end()) found = values_.find("*");
        return found == values_.end() ? std::nullopt : std::optional{found->second};
    }

private:
    std::map<std::string, double, std::less<>> values_;
};

// Of cores, GPUs and GiB of memory.
using ResourceHours = std::array<double, 3>;

class Prices {
public:
    explicit Prices(const Section& section)
        : prices_{{{section, "core_hour_prices"}, {section, "gpu_hour_prices"}, {section, "gb_hour_prices"}}} {}

    bool has_any() const { return !prices_[0].is_empty() || !prices_[1].is_empty() || !prices_[2].is_empty(); }

    // Those that have a price of their own, and then "*" if it has one.
    std::vector<std::string> partitions() const {
        std::set<std::string> names;
        for (const ByPartition& each : prices_) each.add_partitions_to(names);
        std::vector<std::string> list{names.begin(), names.end()};
        std::stable_partition(list.begin(), list.end(), [](const std::string& name) { return name != "*"; });
        return list;
    }

    // Nothing if the partition has no price at all. A resource without one is free.
    std::optional<double> cost_of(const ResourceHours& hours, std::string_view partition) const {
        std::optional<double> cost;
        for (std::size_t i = 0; i < hours.size(); ++i) {
            if (const auto price = prices_[i][partition]) cost = cost.value_or(0) + *price * hours[i];
        }
        return cost;
    }

private:
    std::array<ByPartition, 3> prices_;
};

}  // namespace sluice
