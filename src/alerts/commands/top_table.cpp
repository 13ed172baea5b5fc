#include "alerts/commands/top_table.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"
#include "model/rounding.hpp"

namespace sluice {

std::vector<Column> top_columns(const TopQuestion& question, const std::string& currency) {
    std::vector<Column> list;
    list.reserve(question.by.size() + question.columns.size());
    for (const TopKey* key : question.by)
        list.push_back({std::string{key->name}, "", Column::Kind::text, std::string{key->header}});
    for (const UsageColumn* each : question.columns) {
        const bool has_currency = (each->needs & UsageColumn::Needs::prices) && !currency.empty();
        list.push_back({std::string{each->key}, std::string{each->header}, Column::Kind::real,
                        fmt::format("{}{}{}", each->subheader, has_currency ? " " : "", has_currency ? currency : "")});
    }
    return list;
}

std::string top_bar_key(const TopQuestion& question, const Table& table) {
    for (const std::size_t place : question.sort) {
        const Value& total = table.total[place].value;
        if (place >= question.by.size() && total != Value{} && total != Value{0.0}) return table.columns[place].key;
    }
    return "";
}

void sort_top_rows(const TopQuestion& question, bool is_reversed, std::vector<std::vector<Cell>>& rows) {
    std::stable_sort(rows.begin(), rows.end(), [&](const auto& a, const auto& b) {
        for (const std::size_t place : question.sort) {
            const Value& x = a[place].value;
            const Value& y = b[place].value;
            if (x == y) continue;
            if (x.index() == 0 || y.index() == 0) return y.index() == 0;
            return (place < question.by.size()) == is_reversed ? x > y : x < y;
        }
        return false;
    });
}

void add_top_notes(const TopQuestion& question, const JobUsage& total, const Rates& rates, bool has_prices,
                   std::vector<std::string>& notes) {
    const int needs = question.needs();
    if (total.jobs == 0) notes.emplace_back("No job ran in the window. A job that has not started holds no hours.");
    for (const auto& [time, unit] : {std::pair{total.time[0], "CPUs"}, {total.time[1], "GPUs"}}) {
        if (time.uncounted_jobs > 0)
            notes.push_back(fmt::format("The number of {} is unknown for {}; save the jobs with AllocTRES.", unit,
                                        count_of(time.uncounted_jobs, "job")));
    }
    if (!total.waits_s.empty())
        notes.emplace_back("Waits are of the jobs that started; --longest-queued lists those that still wait.");
    if (total.bounded_jobs > 0)
        notes.emplace_back(
            "For some jobs only the GPU's peak is known, so GPU efficiency is at most (<=) and unused GPU-hours "
            "are at least (>=) these.");
    if ((needs & UsageColumn::Needs::waits) && total.jobs > 0 && total.waits_s.empty())
        notes.emplace_back("Waits need the columns Eligible and Start, and a job that started in the window.");
    if ((needs & UsageColumn::Needs::energy) && total.metered_s < total.time[0].held_s) {
        notes.push_back(
            fmt::format("Energy is known for {:.0f}% of the CPU-hours. It needs GPU power from --telemetry, or "
                        "ConsumedEnergy and NodeList.",
                        std::min(99.0, ratio(100 * total.metered_s, total.time[0].held_s))));
    }
    if ((needs & UsageColumn::Needs::energy) && rates.pue)
        notes.push_back(fmt::format("Energy includes a PUE of {}.", *rates.pue));
    const auto is_co2 = [](const UsageColumn* column) { return column->key == "co2_kg"; };
    if (std::ranges::any_of(question.columns, is_co2) && !rates.co2_grams_per_kwh)
        notes.emplace_back("CO2 needs the key co2-grams-per-kwh in the configuration.");
    if ((needs & UsageColumn::Needs::prices) && !has_prices)
        notes.emplace_back("Costs need prices in a waste-summary section of the configuration.");
}

}  // namespace sluice
