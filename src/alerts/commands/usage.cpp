#include "alerts/commands/usage.hpp"

#include "model/quantities.hpp"

namespace sluice {
namespace {

enum UsagePart : std::uint8_t { of_cores, of_gpus, of_memory };

constexpr std::array<std::int64_t, 3> seconds_per_hour{hour_s, hour_s, hour_s*(gibibyte / 1024)};

Cell amount_cell(std::optional<double> amount, std::string_view mark = {}) {
    return amount ? Cell{*amount, std::string{mark} + amount_text(*amount)} : Cell{};
}

Cell percent_cell(Wide part, Wide whole, std::string_view mark = {}) {
    if (whole == 0) return {};
    const double pct = std::min(100.0, ratio(100 * part, whole));
    return {pct, fmt::format("{}{:.0f}", mark, pct)};
}

template <UsagePart part>
Cell held_cell(const JobUsage& usage, const Rates& /*rates*/) {
    return usage.time[part].is_unknown() ? Cell{} : amount_cell(usage.held_hours()[part]);
}

// Unknown if there were such hours and none was measured.
template <UsagePart part>
Cell unused_cell(const JobUsage& usage, const Rates& /*rates*/) {
    if ((usage.time[part].held_s > 0 || usage.time[part].is_unknown()) && usage.time[part].measured_s == 0) return {};
    return amount_cell(usage.unused_hours()[part], part == of_gpus && usage.bounded_jobs > 0 ? ">=" : "");
}

template <UsagePart part>
Cell efficiency_cell(const JobUsage& usage, const Rates& /*rates*/) {
    return percent_cell(usage.time[part].used_ms, 1000 * usage.time[part].measured_s,
                        part == of_gpus && usage.bounded_jobs > 0 ? "<=" : "");
}

template <UsagePart part>
Cell coverage_cell(const JobUsage& usage, const Rates& /*rates*/) {
    return percent_cell(usage.time[part].measured_s, usage.time[part].held_s);
}

template <int percent>
Cell usage_wait_cell(const JobUsage& usage, const Rates& /*rates*/) {
    return wait_cell(usage.waits_s, percent);
}

std::optional<double> kwh_of(const JobUsage& usage, const Rates& rates) {
    if (usage.metered_s == 0) return std::nullopt;
    return ratio(usage.millijoules, 3'600'000'000) * rates.pue.value_or(1);
}

Cell co2_cell(const JobUsage& usage, const Rates& rates) {
    const auto kwh = kwh_of(usage, rates);
    return kwh && rates.co2_grams_per_kwh ? amount_cell(*kwh * *rates.co2_grams_per_kwh / 1000) : Cell{};
}

}  // namespace

void JobUsage::add(const JobUsage& other) {
    jobs += other.jobs;
    for (std::size_t i = 0; i < time.size(); ++i) {
        time[i].held_s += other.time[i].held_s;
        time[i].measured_s += other.time[i].measured_s;
        time[i].uncounted_jobs += other.time[i].uncounted_jobs;
        time[i].used_ms += other.time[i].used_ms;
    }
    bounded_jobs += other.bounded_jobs;
    millijoules += other.millijoules;
    metered_s += other.metered_s;
    waits_s.insert(waits_s.end(), other.waits_s.begin(), other.waits_s.end());
    if (other.cost) cost = cost.value_or(0) + *other.cost;
    if (other.unused_cost) unused_cost = unused_cost.value_or(0) + *other.unused_cost;
}

ResourceHours JobUsage::held_hours() const {
    ResourceHours hours{};
    for (std::size_t i = 0; i < time.size(); ++i) hours[i] = ratio(time[i].held_s, seconds_per_hour[i]);
    return hours;
}

ResourceHours JobUsage::unused_hours() const {
    ResourceHours hours{};
    for (std::size_t i = 0; i < time.size(); ++i)
        hours[i] = ratio(1000 * time[i].measured_s - time[i].used_ms, Wide{1000} * seconds_per_hour[i]);
    return hours;
}

std::span<const UsageColumn> usage_columns() {
    using enum UsageColumn::Needs;
    static constexpr auto columns = std::to_array<UsageColumn>({
        {"jobs", "", "Jobs", 0,
         [](const JobUsage& usage, const Rates&) {
             return Cell{usage.jobs, amount_text(to_real(usage.jobs))};
         }},
        {"cpu_hours", "CPU", "hours", 0, held_cell<of_cores>},
        {"gpu_hours", "GPU", "hours", 0, held_cell<of_gpus>},
        {"unused_cpu_hours", "Unused", "CPU-h", cpu_use, unused_cell<of_cores>},
        {"unused_gpu_hours", "Unused", "GPU-h", gpu_use, unused_cell<of_gpus>},
        {"cpu_efficiency_pct", "CPU", "eff%", cpu_use, efficiency_cell<of_cores>},
        {"gpu_efficiency_pct", "GPU", "eff%", gpu_use, efficiency_cell<of_gpus>},
        {"cpu_coverage_pct", "CPU", "cov%", cpu_use, coverage_cell<of_cores>},
        {"gpu_coverage_pct", "GPU", "cov%", gpu_use, coverage_cell<of_gpus>},
        {"gpu_efficiency_is_upper_bound", "GPU", "bound", gpu_use,
         [](const JobUsage& usage, const Rates&) { return Cell{usage.bounded_jobs > 0}; }},
        {"wait_median_seconds", "Wait", "median", waits, usage_wait_cell<50>},
        {"wait_p90_seconds", "Wait", "p90", waits, usage_wait_cell<90>},
        {"unused_gb_hours", "Unused", "GB-h", memory, unused_cell<of_memory>},
        {"energy_kwh", "Energy", "kWh", energy,
         [](const JobUsage& usage, const Rates& rates) { return amount_cell(kwh_of(usage, rates)); }},
        {"co2_kg", "CO2", "kg", energy, co2_cell},
        {"energy_coverage_pct", "Energy", "cov%", energy,
         [](const JobUsage& usage, const Rates&) {
             return percent_cell(usage.metered_s, usage.time[of_cores].held_s);
         }},
        {"cost", "", "Cost", prices, [](const JobUsage& usage, const Rates&) { return amount_cell(usage.cost); }},
        {"unused_cost", "Unused", "cost", prices | cpu_use | gpu_use,
         [](const JobUsage& usage, const Rates&) { return amount_cell(usage.unused_cost); }},
    });
    return columns;
}

std::vector<std::string> usage_column_keys() {
    std::vector<std::string> keys;
    for (const UsageColumn& column : usage_columns()) keys.emplace_back(column.key);
    return keys;
}

Cell wait_cell(const std::vector<double>& waits_s, int percent) {
    if (waits_s.empty()) return {};
    const double seconds = percentile_of(waits_s, percent);
    return {seconds, duration_text(round_even(seconds))};
}

std::string amount_text(double amount) {
    if (amount < 10 && amount != std::floor(amount)) return fmt::format("{:.{}f}", amount, amount < 1 ? 2 : 1);
    return fmt::format("{}", fmt::group_digits(round_even(amount)));
}

}  // namespace sluice
