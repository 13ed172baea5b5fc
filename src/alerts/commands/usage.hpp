// What some jobs held and used within a window, and the columns of `sluice top` that follow from it.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "alerts/alert.hpp"
#include "alerts/prices.hpp"

namespace sluice {

struct JobUsage {
    struct Time {
        Wide held_s = 0;
        Wide measured_s = 0;
        Wide used_ms = 0;
        std::int64_t uncounted_jobs = 0;  // that may have had any number of these

        bool is_unknown() const { return held_s == 0 && uncounted_jobs > 0; }
    };

    std::int64_t jobs = 0;
    std::array<Time, 3> time{};     // of cores, GPUs and KiB of memory
    std::int64_t bounded_jobs = 0;  // of whose GPU use only a peak is known
    Wide millijoules = 0;
    Wide metered_s = 0;  // the core-seconds that those are of
    std::vector<double> waits_s;
    std::optional<double> cost;
    std::optional<double> unused_cost;

    void add(const JobUsage& other);
    ResourceHours held_hours() const;
    ResourceHours unused_hours() const;
};

struct UsageColumn {
    // What must be added up for it, besides jobs and the hours of cores and GPUs.
    enum Needs : std::uint8_t { cpu_use = 1, gpu_use = 2, memory = 4, waits = 8, energy = 16, prices = 32 };

    std::string_view key;
    std::string_view header;
    std::string_view subheader;
    int needs;
    Cell (*cell_of)(const JobUsage&, const Rates&);
};

// The first `default_usage_columns` are shown unless others are asked for.
std::span<const UsageColumn> usage_columns();
constexpr std::size_t default_usage_columns = 9;

std::vector<std::string> usage_column_keys();

// A percentile of the waits. Unknown if there are none.
Cell wait_cell(const std::vector<double>& waits_s, int percent);

// Such as "12,345", "3.5" or "0.02".
std::string amount_text(double amount);

}  // namespace sluice
