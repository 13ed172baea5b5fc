#include "base/date_order.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/line_blocks.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

constexpr int months_in_year = 12;

// From 1; 0, and nothing is removed, unless `text` begins with an English month or three or more of its letters.
int take_month_name(std::string_view& text) {
    constexpr std::array<std::string_view, months_in_year> names{"january",   "february", "march",    "april",
                                                                 "may",       "june",     "july",     "august",
                                                                 "september", "october",  "november", "december"};
    const std::string_view word{text.begin(), std::find_if_not(text.begin(), text.end(), is_letter)};
    for (std::size_t month = 0; month < names.size() && word.size() >= 3; ++month) {
        if (!equal_ignoring_case(names[month].substr(0, word.size()), word)) continue;
        text.remove_prefix(word.size());
        return static_cast<int>(month) + 1;
    }
    return 0;
}

// Likewise for one or two digits.
int take_date_part(std::string_view& text) {
    std::string_view rest = text;
    const Maybe value = take_digits(rest);
    if (!value || text.size() - rest.size() > 2) return 0;
    text = rest;
    return static_cast<int>(*value);
}

std::string_view take_date_gap(std::string_view& text) {
    const std::string_view gap = text.substr(0, std::min<std::size_t>(2, text.find_first_not_of("/.-, ")));
    text.remove_prefix(gap.size());
    return gap;
}

// Such as `line 7 has "03/04/2026"`.
std::string place_of_stamp(const File& file, std::string_view stamp) {
    LineBlocks blocks{file, 0, [](std::uint64_t /*bytes*/) {}};
    std::int64_t line = 1;
    for (std::string_view block = blocks.next(); !block.empty(); block = blocks.next()) {
        std::size_t at = block.find(stamp);
        while (at != 0 && at != std::string_view::npos && is_digit(block[at - 1])) at = block.find(stamp, at + 1);
        line += std::ranges::count(block.substr(0, at), '\n');
        if (at != std::string_view::npos) return fmt::format("line {} has {}", line, excerpt(stamp));
    }
    return "it has " + excerpt(stamp);
}

}  // namespace

DateOrder date_order_named(std::string_view name) {
    if (name.empty()) return DateOrder::unknown;
    const bool is_day_first = choice_among({"day-first", "month-first"}, name, "--date-order", "order") == 0;
    return is_day_first ? DateOrder::day_first : DateOrder::month_first;
}

std::optional<YearLastDate> take_year_last_date(std::string_view& text) {
    YearLastDate date;
    const bool is_padded = text.size() > 1 && is_digit(text[1]);
    date.second = take_month_name(text);
    const bool begins_with_month = date.second > 0;
    if (!begins_with_month) date.first = take_date_part(text);
    const std::string_view gap = take_date_gap(text);
    if (!begins_with_month) date.second = take_month_name(text);
    date.has_month_name = date.second > 0;
    if (begins_with_month || !date.has_month_name)
        (begins_with_month ? date.first : date.second) = take_date_part(text);
    const std::string_view second_gap = take_date_gap(text);
    if (gap.empty() || second_gap.empty()) return std::nullopt;
    if (!date.has_month_name && (gap != second_gap || gap[0] == ' ' || gap[0] == ',')) return std::nullopt;

    const std::size_t before_year = text.size();
    const auto year = static_cast<int>(std::min<std::int64_t>(take_digits(text).value_or(0), 9999));
    const std::size_t digits = before_year - text.size();
    if ((digits != 2 && digits != 4) || date.first == 0 || date.second == 0) return std::nullopt;
    if (std::min(date.first, date.second) > months_in_year || std::max(date.first, date.second) > 31)
        return std::nullopt;
    date.year = digits == 4 ? year : year + (year < 70 ? 2000 : 1900);
    date.could_be_year_first = digits == 2 && is_padded && date.second <= months_in_year && year <= 31;
    date.has_dashes = gap == "-";
    return date;
}

void DateEvidence::add(const YearLastDate& date, std::string_view stamp) {
    if (first_.empty()) first_ = stamp;
    std::string& kind = date.first > months_in_year    ? day_first_
                        : date.second > months_in_year ? month_first_
                                                       : either_;
    if (kind.empty() && date.first != date.second) kind = stamp;
    has_sure_year_ |= !date.could_be_year_first;
    has_dashes_ |= date.has_dashes;
    first_parts_.set(static_cast<std::size_t>(date.first));
    last_parts_.set(static_cast<std::size_t>(date.year % 100));
}

// Dashes are usual with the year first, and a file seldom has more years than days.
bool DateEvidence::may_be_year_first() const {
    return !is_empty() && !has_sure_year_ && (has_dashes_ || last_parts_.count() > first_parts_.count());
}

void DateEvidence::learn(DateOrder order, std::string reason) {
    learned_ = order;
    learned_from_ = std::move(reason);
}

DateOrder DateEvidence::settle(const File& file, DateOrder given, bool is_given_for_it_alone) const {
    if (!day_first_.empty() && !month_first_.empty()) {
        fail(
            "{} has dates in both orders: {}, with the day first, and {}, with the month first; save each part in a "
            "file of its own, or write all dates as 2026-03-17",
            file.name(), place_of_stamp(file, day_first_), place_of_stamp(file, month_first_));
    }
    const DateOrder shown = !day_first_.empty()     ? DateOrder::day_first
                            : !month_first_.empty() ? DateOrder::month_first
                                                    : learned_;
    // Where the year may be first, a part above 12 proves no order.
    if (given != DateOrder::unknown && shown != DateOrder::unknown && given != shown) {
        if (!is_given_for_it_alone && !may_be_year_first()) return shown;
        const bool is_day = shown == DateOrder::day_first;
        fail("{}: {}, which contradicts --date-order {}-first; give --date-order {}-first", file.name(),
             is_ambiguous() ? learned_from_ : place_of_stamp(file, is_day ? day_first_ : month_first_),
             is_day ? "month" : "day", is_day ? "day" : "month");
    }
    if (given != DateOrder::unknown) return given;
    if (may_be_year_first()) {
        fail(
            "{}: {}, in which the year may be first or last; if it is last, give --date-order day-first or "
            "--date-order month-first, and otherwise write the years with four digits",
            file.name(), place_of_stamp(file, first_));
    }
    if (shown != DateOrder::unknown) return shown;
    if (either_.empty()) return DateOrder::day_first;
    fail(
        "{}: {}, and no date in the file shows whether the day or the month comes first; give --date-order day-first "
        "or --date-order month-first",
        file.name(), place_of_stamp(file, either_));
}

}  // namespace sluice
