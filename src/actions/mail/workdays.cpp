#include "actions/mail/workdays.hpp"

#include <algorithm>
#include <chrono>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time_reader.hpp"

namespace sluice {
namespace {

using namespace std::chrono;

// A holiday on a weekend is kept on the nearest weekday.
sys_days observed(sys_days date) {
    return weekday{date} == Saturday ? date - days{1} : weekday{date} == Sunday ? date + days{1} : date;
}

bool is_usa_holiday(sys_days today) {
    const year y = year_month_day{today}.year();
    std::vector<sys_days> holidays{observed(y / January / 1),   observed((y + years{1}) / January / 1),
                                   observed(y / July / 4),      observed(y / November / 11),
                                   observed(y / December / 25), y / January / Monday[3],
                                   y / February / Monday[3],    y / May / Monday[last],
                                   y / September / Monday[1],   y / October / Monday[2],
                                   y / November / Thursday[4]};
    if (y >= year{2021}) holidays.push_back(observed(y / June / 19));
    return std::find(holidays.begin(), holidays.end(), today) != holidays.end();
}

// A line holds a date, perhaps with a name after it. A title or comment is one that does not start with a digit.
bool is_listed_holiday(const Section& site, sys_days today) {
    if (!site.has("holidays-file"))
        fail_usage("{} is file, which needs the key holidays-file", site.place("workday-method"));
    const std::string path = site.text("holidays-file");
    const std::string content = read_setting_file(site, "holidays-file", path);
    const Zone utc;
    TimeReader times{utc};
    bool is_holiday = false;
    std::string_view rest = without_bom(content);
    for (int number = 1; !rest.empty(); ++number) {
        const std::string_view line = trim(take_line(rest));
        const std::string_view date = bare(line.substr(0, line.find_first_of(" \t,;#")));
        if (date.empty() || !is_digit(date[0])) continue;
        const Maybe time = date.size() >= 8 && !is_digit(date[4]) ? times.seconds(date) : std::nullopt;
        if (!time) fail_usage("{}, line {}: {} is not a date such as 2026-12-25", path, number, excerpt(date));
        const std::string_view after =
            line.substr(std::min(line.size(), line.find_first_not_of(" \t,;-\"", line.find(date) + date.size())));
        if (after.size() >= 10 && times.seconds(after.substr(0, 10)))
            fail_usage("{}, line {}: put each date on a line of its own", path, number);
        is_holiday |= *time / day_s == today.time_since_epoch().count();
    }
    return is_holiday;
}

}  // namespace

bool is_workday(const Section& site, const Zone& zone, std::int64_t now) {
    const std::string method = site.text("workday-method");
    if (method == "always") return true;
    if (method == "custom") {
        fail_usage("{} is custom, which was code in JDS; list the days off in a holidays-file and use file",
                   site.place("workday-method"));
    }
    const sys_days today{days{zone.to_wall(now) / day_s}};
    const bool is_holiday = method == "usa" ? is_usa_holiday(today) : is_listed_holiday(site, today);
    return !is_holiday && weekday{today} != Saturday && weekday{today} != Sunday;
}

}  // namespace sluice
