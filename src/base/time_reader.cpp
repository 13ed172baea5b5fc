#include "base/time_reader.hpp"

#include <chrono>

namespace sluice {
namespace {

bool take(std::string_view& text, char wanted) {
    if (!text.starts_with(wanted)) return false;
    text.remove_prefix(1);
    return true;
}

// One or two digits below `limit`; -1 otherwise.
int take_part(std::string_view& text, int limit) {
    if (text.empty() || !is_digit(text[0])) return -1;
    const bool two = text.size() > 1 && is_digit(text[1]);
    const int value = two ? (text[0] - '0') * 10 + (text[1] - '0') : text[0] - '0';
    text.remove_prefix(two ? 2 : 1);
    return value < limit ? value : -1;
}

// The hour from 0 to 23, once any AM or PM is removed from `text`; -1 if it does not go with that.
int take_half_of_day(std::string_view& text, int hour) {
    // Newer locales put a narrow no-break space before it.
    const std::string_view rest = text.starts_with("\u202F") ? text.substr(3) : trim(text);
    const bool is_pm = equal_ignoring_case(rest.substr(0, 2), "PM");
    if (!is_pm && !equal_ignoring_case(rest.substr(0, 2), "AM")) return hour;
    text = rest.substr(2);
    return hour < 1 || hour > 12 ? -1 : hour % 12 + (is_pm ? 12 : 0);
}

Maybe take_time_of_day_ms(std::string_view& text) {
    if (text.empty()) return 0;
    take(text, ',');
    if (!take(text, 'T') && !take(text, ' ') && !take(text, 't')) return std::nullopt;
    text = trim(text);
    int hour = take_part(text, 24);
    const int minute = take(text, ':') ? take_part(text, 60) : -1;
    const int second = take(text, ':') ? take_part(text, 61) : 0;
    const std::int64_t ms = take_fraction(text, 1000);
    if (!text.empty()) hour = take_half_of_day(text, hour);
    if (hour < 0 || minute < 0 || second < 0) return std::nullopt;
    return (hour * hour_s + std::int64_t{minute} * 60 + second) * 1000 + ms;
}

Maybe parse_offset_s(std::string_view text) {
    text = trim(text);
    if (text == "Z" || text == "z" || text == "UTC") return 0;
    const bool west = take(text, '-');
    if (!west && !take(text, '+')) return std::nullopt;
    const int hours = take_part(text, 15);
    take(text, ':');
    const int minutes = text.empty() ? 0 : take_part(text, 60);
    if (hours < 0 || minutes < 0 || !text.empty()) return std::nullopt;
    return (west ? -1 : 1) * (hours * hour_s + std::int64_t{minutes} * 60);
}

Maybe parse_epoch_ms(std::string_view text) {
    const Maybe whole = take_digits(text);
    if (!whole) return std::nullopt;
    if (*whole >= 100'000'000'000) return text.empty() && *whole < 10'000'000'000'000 ? whole : std::nullopt;
    // A number this small is a date such as 20260310, or a spreadsheet's count of days.
    if (*whole != 0 && *whole < 100'000'000) return std::nullopt;
    const std::int64_t ms = *whole * 1000 + take_fraction(text, 1000);
    return text.empty() ? Maybe{ms} : std::nullopt;
}

}  // namespace

const TimeReader::Day* TimeReader::take_year_first_day(std::string_view& text) {
    const char separator = text[4];
    const Maybe year = parse_digits(text.substr(0, 4));
    text.remove_prefix(5);
    const int month = take_part(text, 13);
    return find_day(*year, month, take(text, separator) ? take_part(text, 32) : -1);
}

const TimeReader::Day* TimeReader::take_year_last_day(std::string_view& text) {
    const std::string_view stamp = text;
    const std::optional<YearLastDate> date = take_year_last_date(text);
    if (!date) return nullptr;
    if (date->has_month_name) return find_day(date->year, date->second, date->first);
    if (order_ == DateOrder::unknown && !evidence_) return nullptr;
    if (evidence_) evidence_->add(*date, stamp);
    const bool is_month_first = order_ == DateOrder::unknown ? date->second > 12 : order_ == DateOrder::month_first;
    return is_month_first ? find_day(date->year, date->first, date->second)
                          : find_day(date->year, date->second, date->first);
}

const TimeReader::Day* TimeReader::find_day(std::int64_t year, int month, int day_of_month) {
    if (year < 1970 || month < 1 || month > 12 || day_of_month < 1) return nullptr;
    const std::int64_t date = (year * 100 + month) * 100 + day_of_month;
    Day& day = days_[static_cast<std::size_t>(month % 2) * 32 + static_cast<std::size_t>(day_of_month)];
    if (day.date == date) return &day;

    const auto civil = std::chrono::year{static_cast<int>(year)} / month / day_of_month;
    if (!civil.ok()) return nullptr;
    day = {date, std::chrono::sys_days{civil}.time_since_epoch().count() * day_s, std::nullopt};
    const std::int64_t midnight = zone_.to_epochs(day.wall_s - 1).first + 1;
    if (zone_.to_epochs(day.wall_s + day_s).last - midnight == day_s) day.offset_s = day.wall_s - midnight;
    return &day;
}

Maybe TimeReader::milliseconds(std::string_view text, std::int64_t last_ms) {
    if (const Maybe ms = usual_milliseconds(text)) return ms;
    const bool is_year_first =
        text.size() >= 8 && (text[4] == '-' || text[4] == '/' || text[4] == '.') && parse_digits(text.substr(0, 4));
    if (const Maybe ms = is_year_first ? Maybe{} : parse_epoch_ms(text)) return ms;
    const std::string_view stamp = text;
    const Day* day = is_year_first ? take_year_first_day(text) : take_year_last_day(text);
    const bool has_padded_date = is_year_first && stamp.size() - text.size() == 10 && !text.empty() && text[0] != ',';
    const Maybe time_of_day_ms = day ? take_time_of_day_ms(text) : std::nullopt;
    if (!time_of_day_ms) return std::nullopt;
    const std::int64_t wall_ms = day->wall_s * 1000 + *time_of_day_ms;
    if (!text.empty()) {
        const Maybe offset_s = parse_offset_s(text);
        return offset_s ? Maybe{wall_ms - *offset_s * 1000} : std::nullopt;
    }
    if (day->offset_s) {
        if (has_padded_date) {
            known_dates_[slot_of(stamp.data())] = {{word_at(stamp.data()), word_at(stamp.data() + 3)},
                                                   day->wall_s - *day->offset_s};
        }
        return wall_ms - *day->offset_s * 1000;
    }

    const Zone::Readings readings = zone_.to_epochs(wall_ms / 1000);
    // Rows of one poll may be a little out of order.
    const bool later = readings.first < last_ms / 1000 - 60;
    return (later ? readings.last : readings.first) * 1000 + wall_ms % 1000;
}

}  // namespace sluice
