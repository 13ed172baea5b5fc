#include "report/finding_metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>

#include "base/numbers.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

struct BaseUnit {
    std::string_view ending;  // of a column's key
    std::string_view name;
    std::string_view words;
    double factor = 1;
    double divisor = 1;
};

constexpr auto base_units = std::to_array<BaseUnit>({
    {"_gb_hours", "_memory_byte_seconds", ", in bytes times seconds", 3600.0 * (1 << 30)},
    {"_hours", "_seconds", ", in seconds", 3600},
    {"_pct", "_ratio", ", from 0 to 1", 1, 100},
    {"_kwh", "_joules", ", in joules", 3.6e6},
    {"_kg", "_grams", ", in grams", 1000},
    {"_epoch", "_timestamp_seconds", ", in seconds since 1970"},
    {"", "", ""},
});

std::optional<double> metric_value_of(const Value& value) {
    if (const auto* real = std::get_if<double>(&value)) return *real;
    if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<double>(*integer);
    if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
    return std::nullopt;
}

bool is_memory_size(const Column& column) {
    return column.key.starts_with("fits_");
}

Gauge gauge_of(std::string_view command, std::string_view prefix, const Column& column, double value) {
    if (is_memory_size(column)) {
        return {fmt::format("{}_fit_ratio", prefix),
                "The share of the measured time whose peak memory would have fitted this size.",
                value / 100,
                {{"size_bytes", fmt::to_string(parse_digits(column.header).value_or(0) << 30)}}};
    }
    const std::string_view key = column.key;
    const BaseUnit& unit =
        *std::ranges::find_if(base_units, [&](const BaseUnit& each) { return key.ends_with(each.ending); });
    return {fmt::format("{}_{}{}", prefix, key.substr(0, key.size() - unit.ending.size()), unit.name),
            fmt::format("The column {} of sluice {}{}.", key, command, unit.words), value * unit.factor / unit.divisor};
}

// A section's further tables show its first in other ways.
std::vector<const Finding*> first_tables_of_alerts(const std::vector<Finding>& findings) {
    std::vector<const Finding*> first;
    for (const Finding& finding : findings) {
        const bool is_further = !first.empty() && first.back()->alert == finding.alert &&
                                first.back()->section == finding.section && first.back()->cluster == finding.cluster;
        if (!finding.is_overview && !finding.only_ranks && !is_further) first.push_back(&finding);
    }
    return first;
}

struct FlaggedRows {
    std::int64_t count = 0;
    std::map<std::string, std::int64_t> by_user;

    explicit FlaggedRows(const Finding& finding) : count{finding.hidden_users} {
        const std::size_t flagged = finding.table.place_of("flagged");
        const std::size_t user = finding.table.place_of("user");
        for (const std::vector<Cell>& row : finding.table.rows) {
            if (flagged < row.size() && row[flagged].value != Value{true}) continue;
            ++count;
            const auto* name = user < row.size() ? std::get_if<std::string>(&row[user].value) : nullptr;
            if (name && !name->empty()) ++by_user[*name];
        }
    }
};

}  // namespace

std::int64_t count_found(const std::vector<Finding>& findings) {
    std::int64_t count = 0;
    for (const Finding* finding : first_tables_of_alerts(findings)) count += FlaggedRows{*finding}.count;
    return count;
}

void add_alert_metrics(const std::vector<Finding>& findings, Metrics& metrics) {
    for (const Finding* finding : first_tables_of_alerts(findings)) {
        const FlaggedRows flagged{*finding};
        const bool has_no_verdict = finding->why_empty == "it failed" || finding->why_empty == "it was refused";
        if (flagged.count == 0 && has_no_verdict) continue;
        const MetricLabels labels{
            {"alert", finding->alert}, {"section", finding->section}, {"cluster", finding->cluster}};
        metrics.add(
            {"alert_findings", "The users, jobs or GPUs that the section flags.", static_cast<double>(flagged.count)},
            labels);
        metrics.add({"alert_users", "The users that the section flags, shown in its table or not.",
                     static_cast<double>(std::ssize(flagged.by_user) + finding->hidden_users)},
                    labels);
        metrics.add({"alert_unmeasured_jobs", "The jobs that the section could not judge.",
                     static_cast<double>(finding->unmeasured.total())},
                    labels);
        for (const auto& [user, rows] : flagged.by_user) {
            metrics.add_row({{"alert_user_findings",
                              "The user's flagged rows in the section's table.",
                              static_cast<double>(rows),
                              {{"user", user}}}},
                            labels);
        }
    }
}

void add_table_metrics(std::string_view command, const Table& table, Metrics& metrics) {
    const std::string prefix =
        fmt::format("{}{}", command, std::ranges::any_of(table.columns, is_memory_size) ? "_memory" : "");
    for (const std::vector<Cell>& row : table.rows) {
        MetricLabels labels;
        std::vector<Gauge> gauges;
        for (std::size_t i = 0; i < row.size(); ++i) {
            const Column& column = table.columns[i];
            if (row[i].value == Value{}) continue;
            const std::optional<double> value = metric_value_of(row[i].value);
            if (value && column.kind != Column::Kind::text) {
                gauges.push_back(gauge_of(command, prefix, column, *value));
            } else {
                labels.emplace_back(column.key, text_of(Cell{row[i].value}));
            }
        }
        metrics.add_row(gauges, labels);
    }
}

}  // namespace sluice
