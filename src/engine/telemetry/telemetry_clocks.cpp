#include "engine/telemetry/telemetry_clocks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "telemetry/telemetry_file.hpp"

namespace sluice {
namespace {

std::string hours_and_minutes(std::int64_t seconds) {
    return fmt::format("{:02}:{:02}", std::abs(seconds) / hour_s, std::abs(seconds) / 60 % 60);
}

// Of a log that was read in `zone`, and whose times then lead by `lead_s`.
std::string likely_zone(const Zone& zone, std::int64_t time_s, std::int64_t lead_s) {
    const std::int64_t steps = (lead_s + (lead_s > 0 ? zone_step_s : -zone_step_s) / 2) / zone_step_s;
    const std::int64_t offset_s = zone.to_wall(time_s) - time_s + steps * zone_step_s;
    if (std::abs(steps) < 2 || std::abs(offset_s) > 14 * hour_s) return "so its clock or its time zone is wrong";
    if (offset_s == 0) return "so its time zone is probably UTC";
    return fmt::format("so its time zone is probably UTC{}{}", offset_s > 0 ? '+' : '-', hours_and_minutes(offset_s));
}

}  // namespace

void LogClocks::add(const FileReport& report) {
    for (const auto& [node, fit] : report.clock_fits) fits_[node].add(fit);
    for (const SeriesReport& series : report.series) {
        const Interval span = series.sure_span();
        // A lone sample's time stamp is no evidence of its log's clock.
        if (span.length_ms() == 0) continue;
        std::int64_t& newest_s = newest_s_[series.key.node];
        newest_s = std::max(newest_s, span.until_ms / 1000);
    }
}

// With --now the logs may well go on. That time was the present only if a good part of them end there.
Maybe LogClocks::present_s(const TelemetrySettings& settings, std::int64_t clock_s) const {
    if (!settings.now_s) return std::nullopt;
    if (!settings.is_now_given) return std::max(*settings.now_s, clock_s);
    std::int64_t ending = 0;
    std::int64_t later = 0;
    for (const auto& [node, newest_s] : newest_s_) {
        ending += std::abs(newest_s - *settings.now_s) <= settings.max_gap_s ? 1 : 0;
        later += newest_s - *settings.now_s > settings.max_gap_s ? 1 : 0;
    }
    return 3 * ending >= later ? settings.now_s : std::nullopt;
}

std::map<std::string, std::string> LogClocks::faults(const TelemetrySettings& settings, std::int64_t clock_s) const {
    std::map<std::string, std::string> faults;
    const Maybe now_s = present_s(settings, clock_s);
    for (const auto& [node, newest_s] : newest_s_) {
        const auto fit = fits_.find(node);
        if (const Maybe lead_s = fit == fits_.end() ? Maybe{} : fit->second.lead_s()) {
            faults[node] =
                fmt::format("its GPUs work {} hours {} its jobs run, {}", hours_and_minutes(*lead_s),
                            lead_s > 0 ? "after" : "before", likely_zone(zone_of(node, settings), newest_s, *lead_s));
        } else if (now_s && newest_s - *now_s > std::max<std::int64_t>(settings.max_gap_s, 60)) {
            faults[node] = fmt::format("its last samples lie in the future, {}",
                                       likely_zone(zone_of(node, settings), *now_s, newest_s - *now_s));
        }
    }
    return faults;
}

}  // namespace sluice
