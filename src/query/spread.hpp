// Ways to count one job in several groups: in each period of the calendar in which it ran, or on each of its nodes.
#pragma once

#include "base/zone.hpp"
#include "query/expression.hpp"

namespace sluice {

class Spread {
public:
    struct Part {
        RowIndex row;
        std::uint32_t code;  // of its name
        double from;
        double to;
    };

    virtual ~Spread() = default;
    virtual void add_columns_to(ColumnSet& columns) const = 0;
    virtual void add_parts(const RowFrame& frame, std::vector<Part>& parts) = 0;
    virtual std::string name_of(std::uint32_t code) const = 0;
};

// The days, the weeks from Monday, the months, the quarters or the years of the zone's clock.
class Calendar {
public:
    enum class Unit : std::uint8_t { day, week, month, quarter, year };
    struct Period {
        std::int64_t first_day;  // since 1970
        std::int64_t next_day;   // the first of the next period
    };

    Calendar(const Zone& zone, Unit unit) : zone_{zone}, unit_{unit} {}

    Period of_day(std::int64_t day) const;
    Period at(std::int64_t time) const;
    std::int64_t midnight(std::int64_t day) const { return zone_.to_epochs(day * day_s).first; }
    std::string label(Period period) const;

    // A period as part of a key, which sorts by time. Nothing for the empty name.
    static std::string name_of(Period period);
    std::optional<Period> named(std::string_view name) const;

private:
    const Zone& zone_;
    Unit unit_;
};

// A part reaches from and to a number of the job's counted seconds, which are spread evenly from its start to its end.
// A job with neither has one part, without a name.
std::shared_ptr<Spread> over_periods(const Calendar& calendar, const Expr& counted_s);

// One part: the period of the time in `column`, which must be known.
std::shared_ptr<Spread> at_time(const Calendar& calendar, Col column);

// A part reaches from the job's start to its end.
std::shared_ptr<Spread> over_nodes();

}  // namespace sluice
