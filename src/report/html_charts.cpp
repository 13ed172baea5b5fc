#include "report/html_charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/zone.hpp"
#include "model/rounding.hpp"
#include "report/html.hpp"

namespace sluice {
namespace {

constexpr std::int64_t most_columns = 60;
constexpr std::size_t most_users = 15;

struct Hours {
    double held = 0;
    double measured = 0;
    double used = 0;
    bool is_bound = false;

    void add(const Hours& other) {
        *this = {held + other.held, measured + other.measured, used + other.used, is_bound || other.is_bound};
    }
};

template <class T>
T value_in(const Table& table, const std::vector<Cell>& row, const std::string& key) {
    const T* value = std::get_if<T>(&row.at(table.place_of(key)).value);
    return value ? *value : T{};
}

// `unit` is "CPU" or "GPU".
Hours hours_in(const Table& table, const std::vector<Cell>& row, const std::string& unit) {
    const auto hours = [&](const char* key) {
        return ratio(value_in<std::int64_t>(table, row, lower(unit) + key), hour_s);
    };
    return {hours("_seconds"), std::min(hours("_seconds"), hours("_measured_seconds")),
            std::min(hours("_seconds"), hours("_used_seconds")),
            unit == "GPU" && value_in<bool>(table, row, "gpu_efficiency_is_upper_bound")};
}

Hours total_of(const Table& table, const std::string& unit) {
    Hours total;
    for (const auto& row : table.rows) total.add(hours_in(table, row, unit));
    return total;
}

std::string grouped(double value) {
    std::string digits = fmt::to_string(round_even(value));
    for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
    return digits;
}

// Short enough for a card on a phone.
std::string spec(double value) {
    return value < 1e7 ? grouped(value) : grouped(value / 1e6) + " M";
}

std::string efficiency(const Hours& hours) {
    return hours.measured > 0
               ? fmt::format("{}{}%", hours.is_bound ? "≤" : "", round_even(100 * hours.used / hours.measured))
               : "unknown";
}

// `extent` is the CSS property along which the three parts stack.
std::string stack(const Hours& hours, double most, std::string_view extent, const std::string& label) {
    const auto part = [&](std::string_view name, double value) {
        return value > 0 ? fmt::format(R"(<i class="{}" style="{}:{:.2f}%"></i>)", name, extent, 100 * value / most)
                         : "";
    };
    return fmt::format(R"(<div title="{}: {} used, {} unused, {} unmeasured">{}{}{}</div>)", html_text(label),
                       grouped(hours.used), grouped(hours.measured - hours.used), grouped(hours.held - hours.measured),
                       part("used", hours.used), part("unused", hours.measured - hours.used),
                       part("unknown", hours.held - hours.measured));
}

std::string card(const std::string& label, const std::string& figure, const std::string& below) {
    return fmt::format(R"(<div class="card">{}<b>{}</b><span class="soft">{}</span></div>)", label, figure, below);
}

std::string cards(const Table& by_user, const std::vector<std::string>& units) {
    double jobs = 0;
    for (const auto& row : by_user.rows) jobs += static_cast<double>(value_in<std::int64_t>(by_user, row, "jobs"));
    std::string html = card("Jobs", spec(jobs), "by " + count_of(std::ssize(by_user.rows), "user"));
    for (const std::string& unit : units) {
        const Hours total = total_of(by_user, unit);
        html += card(unit + "-hours", spec(total.held),
                     fmt::format("{}% of them measured", round_even(100 * total.measured / total.held)));
        html += card(unit + " efficiency", efficiency(total),
                     total.measured > 0 ? fmt::format("{}{} hours unused", total.is_bound ? "≥" : "",
                                                      spec(total.measured - total.used))
                                        : "no job was measured");
    }
    return fmt::format("<div class=\"cards\">{}</div>\n", html);
}

std::string columns(const Table& by_day, const std::string& unit) {
    // By the date's number, since a day need not have 24 hours.
    std::map<std::int64_t, std::pair<std::string, Hours>> days;
    Maybe origin;
    for (const auto& row : by_day.rows) {
        const auto label = value_in<std::string>(by_day, row, "period");
        if (label.empty()) continue;
        const auto start = value_in<std::int64_t>(by_day, row, "period_start_epoch");
        if (!origin) origin = start;
        auto& [name, hours] = days[round_even(ratio(start - *origin, day_s))];
        name = label;
        hours.add(hours_in(by_day, row, unit));
    }
    if (days.empty()) return "<p class=\"soft\">The jobs have no times.</p>";
    const std::int64_t first = days.begin()->first;
    const std::int64_t count = days.rbegin()->first - first + 1;
    const std::int64_t width = count <= most_columns ? 1 : 7 * ((count - 1) / (7 * most_columns) + 1);
    std::vector<std::pair<std::string, Hours>> sums(static_cast<std::size_t>((count - 1) / width + 1));
    double most = 0;
    for (const auto& [day, entry] : days) {
        auto& [label, hours] = sums[static_cast<std::size_t>((day - first) / width)];
        if (label.empty()) label = (width > 1 ? "from " : "") + entry.first;
        hours.add(entry.second);
        most = std::max(most, hours.held);
    }
    std::string html;
    for (const auto& [label, hours] : sums) html += stack(hours, most, "height", label.empty() ? "no jobs" : label);
    return fmt::format(
        R"(<p class="soft">A column is {}; the tallest has {} {}-hours.</p><div class="columns">{}</div><p class="ends soft"><span>{}</span><span>{}</span></p>)",
        count_of(width, "day"), spec(most), unit, html, days.begin()->second.first, days.rbegin()->second.first);
}

std::string bars(const Table& by_user, const std::string& unit) {
    std::vector<std::pair<std::string, Hours>> users;
    for (const auto& row : by_user.rows) {
        if (const Hours hours = hours_in(by_user, row, unit); hours.held > 0)
            users.emplace_back(value_in<std::string>(by_user, row, "user"), hours);
    }
    std::stable_sort(users.begin(), users.end(),
                     [](const auto& a, const auto& b) { return a.second.held > b.second.held; });
    users.resize(std::min(users.size(), most_users));
    std::string html =
        R"(<span></span><span></span><span class="n soft">Hours</span><span class="n soft">Efficiency</span>)";
    for (const auto& [user, hours] : users) {
        html +=
            fmt::format(R"(<span>{}</span>{}<span class="n">{}</span><span class="n">{}</span>)", html_text(user),
                        stack(hours, users.front().second.held, "width", user), grouped(hours.held), efficiency(hours));
    }
    return fmt::format("<div class=\"bars\">{}</div>", html);
}

template <class Draw>
std::string side_by_side(std::string_view title, const Table& table, const std::vector<std::string>& units, Draw draw) {
    std::string html;
    for (const std::string& unit : units) html += fmt::format("<div><h3>{}</h3>{}</div>\n", unit, draw(table, unit));
    return fmt::format(
        R"(<h2>{}</h2><p class="key soft"><i class="used"></i>used<i class="unused"></i>held but unused<i class="unknown"></i>unmeasured</p><div class="pair">{}</div>)",
        title, html);
}

}  // namespace

std::string html_charts(const PageTrends& trends) {
    std::vector<std::string> units{"GPU", "CPU"};
    std::erase_if(units, [&](const std::string& unit) { return total_of(trends.by_user, unit).held == 0; });
    if (units.empty()) return "";
    const bool is_bound = total_of(trends.by_user, "GPU").is_bound;
    return cards(trends.by_user, units) +
           (is_bound
                ? "<p class=\"soft\">≤ marks an upper bound: for some jobs Slurm recorded only the peak of GPU use.</p>"
                : "") +
           side_by_side("Hours over time", trends.by_day, units, columns) +
           side_by_side("Users with the most hours", trends.by_user, units, bars);
}

}  // namespace sluice
