#include "actions/mail/email_chart.hpp"

#include <algorithm>
#include <filesystem>

#include "actions/mail/violation_log.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view jds_order =
    "cancel_zero_gpu_jobs,zero_util_gpu_hours,zero_cpu_utilization,gpu_model_too_powerful,low_cpu_efficiency,"
    "low_gpu_efficiency,multinode_cpu_fragmentation,multinode_gpu_fragmentation,excess_cpu_memory,serial_allocating_"
    "multiple,"
    "too_many_cores_per_gpu,too_much_cpu_mem_per_gpu,excessive_time_limits_cpu,excessive_time_limits_gpu";

// A character for each day, ending with today.
std::string strip_of(const std::set<std::int64_t>& times, const Zone& zone, std::int64_t now, std::int64_t days) {
    const std::int64_t first_day = zone.to_wall(now) / day_s - days + 1;
    std::string strip;
    // Day 0 was a Thursday.
    for (std::int64_t day = first_day; day < first_day + days; ++day) strip += ((day + 3) % 7 + 7) % 7 >= 5 ? ' ' : '_';
    for (const std::int64_t time : times) {
        const std::int64_t place = zone.to_wall(time) / day_s - first_day;
        if (place >= 0 && place < days) strip[static_cast<std::size_t>(place)] = 'X';
    }
    return strip;
}

std::string chart_of(const AlertKind& kind, const std::string& root, const Zone& zone, std::int64_t now,
                     std::int64_t days) {
    const fs::path folder = fs::path{root} / kind.log_folder;
    const std::vector<std::string> users = users_with_history(folder);
    if (users.empty()) return fmt::format("No violation files in {}/\n", folder.string());
    std::size_t name_width = 0;
    for (const std::string& user : users) name_width = std::max(name_width, width_of(printable(user)));

    Finding any_section;
    any_section.log_folder = kind.log_folder;
    std::string rows;
    std::int64_t hits = 0;
    std::int64_t users_hit = 0;
    for (const std::string& user : users) {
        std::string strip;
        try {
            strip = strip_of(ViolationLog{root, any_section, user, zone}.times_sent(), zone, now, days);
        } catch (const Error& error) {
            rows += printable(error.what()) + "\n";
        }
        if (!contains(strip, "X")) continue;
        rows += right_aligned(printable(user), name_width) + " " + strip + "\n";
        hits += std::count(strip.begin(), strip.end(), 'X');
        ++users_hit;
    }
    const std::string title = kind.chart_title + " (EMAILS SENT)";
    const std::size_t today = name_width + static_cast<std::size_t>(days);
    const std::string rule(std::max(title.size(), today + 1), '=');
    return fmt::format(
        "{0}\n{1}\n{0}\n{2}\n{3}\n{4}\n{5}\n{0}\nNumber of X: {6}\nNumber of users: {7}\nViolation files: {8}/\n\n",
        rule, centred(title, rule.size()), right_aligned("today", today + 3), right_aligned("|", today + 1),
        right_aligned("V", today + 1), rows, hits, users_hit, folder.string());
}

}  // namespace

std::string email_charts(std::vector<const AlertKind*> kinds, const std::string& root, const Zone& zone,
                         std::int64_t now, std::int64_t days) {
    std::stable_sort(kinds.begin(), kinds.end(), [](const AlertKind* a, const AlertKind* b) {
        return jds_order.find(a->log_folder) < jds_order.find(b->log_folder);
    });
    std::string text;
    for (const AlertKind* kind : kinds) {
        text += kind->is_overview() ? fmt::format("--{} mails nobody, so it has no chart\n", kind->flag)
                                    : chart_of(*kind, root, zone, now, days);
    }
    return text;
}

}  // namespace sluice
