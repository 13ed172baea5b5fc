#include "base/typed_time.hpp"

#include <array>
#include <chrono>

#include "base/time_reader.hpp"

namespace sluice {
namespace {

namespace chrono = std::chrono;

bool take_word(std::string_view& text, std::string_view word) {
    if (!text.starts_with(word)) return false;
    text.remove_prefix(word.size());
    return true;
}

TypedTime days_from(chrono::sys_days first, chrono::sys_days next, const Zone& zone) {
    const auto midnight = [&](chrono::sys_days day) {
        return zone.to_epochs(day.time_since_epoch().count() * day_s).first;
    };
    return {midnight(first), midnight(next)};
}

// Months count from January of the year 0.
TypedTime months_from(std::int64_t month, std::int64_t count, const Zone& zone) {
    const auto first_day = [](std::int64_t each) -> chrono::sys_days {
        return chrono::year{static_cast<int>(each / 12)} / static_cast<int>(each % 12 + 1) / 1;
    };
    return days_from(first_day(month), first_day(month + count), zone);
}

// What follows "now". As for sacct, a unit may be cut short, and none means seconds.
std::optional<TypedTime> from_now(std::string_view text, const Zone& zone, std::int64_t now) {
    using Unit = std::pair<std::string_view, std::int64_t>;
    constexpr std::array<Unit, 5> units{
        {{"seconds", 1}, {"minutes", 60}, {"hours", hour_s}, {"days", day_s}, {"weeks", 7 * day_s}}};
    if (text.empty()) return TypedTime{now};
    const bool is_past = take_word(text, "-");
    const Maybe count = is_past || take_word(text, "+") ? take_digits(text) : Maybe{};
    const auto* unit =
        std::find_if(units.begin(), units.end(), [&](const Unit& each) { return each.first.starts_with(text); });
    if (!count || unit == units.end() || *count > now / unit->second) return std::nullopt;
    const std::int64_t seconds = (is_past ? -*count : *count) * unit->second;
    return TypedTime{unit->second < day_s ? now + seconds : zone.add_days(now, seconds / day_s),
                     seconds < 0 ? now : Maybe{}};
}

std::optional<TypedTime> named_period(std::string_view text, const Zone& zone, std::int64_t now) {
    const chrono::sys_days today{chrono::days{zone.to_wall(now) / day_s}};
    const int back = take_word(text, "last") || text == "yesterday" ? 1 : 0;
    if (text == "today" || text == "yesterday")
        return days_from(today - chrono::days{back}, today + chrono::days{1 - back}, zone);
    if (back == 0 && !take_word(text, "this")) return std::nullopt;
    if (text == "week") {
        const chrono::sys_days monday = today - (chrono::weekday{today} - chrono::Monday) - chrono::weeks{back};
        return days_from(monday, monday + chrono::weeks{1}, zone);
    }
    const std::int64_t count = text == "month" ? 1 : text == "quarter" ? 3 : text == "year" ? 12 : 0;
    if (count == 0) return std::nullopt;
    const chrono::year_month_day date{today};
    const std::int64_t month =
        std::int64_t{static_cast<int>(date.year())} * 12 + static_cast<unsigned>(date.month()) - 1;
    return months_from((month / count - back) * count, count, zone);
}

std::optional<TypedTime> numbered_period(std::string_view text, const Zone& zone) {
    const Maybe year = take_digits(text);
    if (year < 1970 || year > 2999) return std::nullopt;
    if (text.empty()) return months_from(*year * 12, 12, zone);
    const bool has_separator = take_word(text, "-") || take_word(text, "/");
    const std::int64_t count = take_word(text, "q") ? 3 : 1;
    const Maybe number = parse_digits(text);
    if ((count == 1 && !has_separator) || number < 1 || number > 12 / count) return std::nullopt;
    return months_from(*year * 12 + (*number - 1) * count, count, zone);
}

}  // namespace

std::optional<TypedTime> read_typed_time(std::string_view text, const Zone& zone, std::int64_t now) {
    std::string word = lower(text);
    std::erase(word, ' ');
    if (word.starts_with("now")) return from_now(std::string_view{word}.substr(3), zone, now);
    if (const auto period = numbered_period(word, zone)) return period;
    if (const auto period = named_period(folded(word), zone, now)) return period;
    const Maybe time = TimeReader{zone}.seconds(text);
    return time ? std::optional{TypedTime{*time}} : std::nullopt;
}

}  // namespace sluice
