// Dates with the year last, as spreadsheets save them. Whether 03/04/2026 is in March or in April follows from the
// other dates of its file or from --date-order, and is never guessed.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

class File;

enum class DateOrder : std::uint8_t { unknown, day_first, month_first };

// The value of --date-order, which may be empty.
DateOrder date_order_named(std::string_view name);

struct YearLastDate {
    int first = 0;  // the day, if the month has a name
    int second = 0;
    int year = 0;
    bool has_month_name = false;
    bool could_be_year_first = false;  // as 26/03/17
    bool has_dashes = false;
};

// Removes such as "17/03/2026", "3/17/26", "17.03.2026", "17-Mar-26" or "March 17, 2026" from the start of `text`.
std::optional<YearLastDate> take_year_last_date(std::string_view& text);

// What the numeric dates of one file show of their order.
class DateEvidence {
public:
    void add(const YearLastDate& date, std::string_view stamp);
    bool is_empty() const { return first_.empty(); }

    // Its dates differ by the order, and none has a day above 12.
    bool is_ambiguous() const { return day_first_.empty() && month_first_.empty() && !either_.empty(); }
    // For ambiguous dates, when something else in the file shows their order. `reason` continues "FILE: ".
    void learn(DateOrder order, std::string reason);

    // The order that the file shows, or else `given`. An Error, with a line and its value, if the file shows both
    // orders or needs an order that nothing gives, and if it contradicts an order that was given for it alone.
    DateOrder settle(const File& file, DateOrder given, bool is_given_for_it_alone = false) const;

private:
    bool may_be_year_first() const;

    // The first stamp of all, of each order, and of those that differ by the order.
    std::string first_, day_first_, month_first_, either_;
    DateOrder learned_ = DateOrder::unknown;
    std::string learned_from_;
    bool has_sure_year_ = false;
    bool has_dashes_ = false;
    std::bitset<100> first_parts_, last_parts_;
};

}  // namespace sluice
