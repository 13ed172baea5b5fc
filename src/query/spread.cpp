#include "query/spread.hpp"

#include <fmt/format.h>

#include <chrono>

#include "model/host_list.hpp"
#include "model/selection.hpp"

namespace sluice {
namespace {

constexpr std::int64_t year_9999 = 253'370'764'800;
// Gives every day's number the same width.
constexpr std::int64_t day_bias = 2'000'000;

std::uint32_t code_of(Calendar::Period period) {
    return static_cast<std::uint32_t>(day_bias + period.first_day);
}

std::string name_of_period(std::uint32_t code) {
    return code == 0 ? "" : Calendar::name_of({code - day_bias, 0});
}

class PeriodSpread final : public Spread {
public:
    PeriodSpread(const Calendar& calendar, Expr counted_s) : calendar_{calendar}, counted_s_{std::move(counted_s)} {}

    void add_columns_to(ColumnSet& columns) const override {
        counted_s_.add_columns_to(columns);
        for (const Col column : {col::start, col::end, col::elapsed_s}) columns.set(column.index);
    }

    void add_parts(const RowFrame& frame, std::vector<Part>& parts) override {
        std::array<double, most_rows> counted_s{};
        counted_s_.evaluate(frame, counted_s.data());
        const std::int64_t* starts = frame.batch.values(col::start, frame.rows);
        const std::int64_t* ends = frame.batch.values(col::end, frame.rows);
        const std::int64_t* elapsed = frame.batch.values(col::elapsed_s, frame.rows);
        for (std::size_t i = 0; i < frame.rows.size(); ++i) {
            const RowIndex row = frame.rows[i];
            const std::int64_t start = starts[row] != unknown_value ? starts[row] : ends[row] - elapsed[row];
            if (start < 0 || start > year_9999) {
                parts.push_back({row, 0, 0, counted_s[i]});
                continue;
            }
            // The span is longer than its counted seconds if the job was suspended.
            const std::int64_t seconds = round_even(counted_s[i]);
            const std::int64_t end = std::max(std::min(ends[row], start + max_elapsed_s), start + elapsed[row]);
            add_parts(row, {start + elapsed[row] - seconds, end}, seconds, parts);
        }
    }

    std::string name_of(std::uint32_t code) const override { return name_of_period(code); }

private:
    void add_parts(RowIndex row, Window span, std::int64_t seconds, std::vector<Part>& parts) const {
        std::int64_t done_s = 0;
        for (auto period = calendar_.at(span.start); done_s < seconds; period = calendar_.of_day(period.next_day)) {
            const std::int64_t until = std::min(span.end, calendar_.midnight(period.next_day));
            const std::int64_t next_s = seconds * (until - span.start) / (span.end - span.start);
            if (next_s == done_s) continue;
            parts.push_back({row, code_of(period), to_real(done_s), to_real(next_s)});
            done_s = next_s;
        }
    }

    Calendar calendar_;
    Expr counted_s_;
};

class MomentSpread final : public Spread {
public:
    MomentSpread(const Calendar& calendar, Col column) : calendar_{calendar}, column_{column} {}

    void add_columns_to(ColumnSet& columns) const override { columns.set(column_.index); }

    void add_parts(const RowFrame& frame, std::vector<Part>& parts) override {
        const std::int64_t* times = frame.batch.values(column_, frame.rows);
        for (const RowIndex row : frame.rows) {
            const bool has_date = times[row] <= year_9999;
            parts.push_back({row, has_date ? code_of(calendar_.at(times[row])) : 0, 0, 0});
        }
    }

    std::string name_of(std::uint32_t code) const override { return name_of_period(code); }

private:
    Calendar calendar_;
    Col column_;
};

class NodeSpread final : public Spread {
public:
    void add_columns_to(ColumnSet& /*columns*/) const override {}

    void add_parts(const RowFrame& frame, std::vector<Part>& parts) override {
        for (const RowIndex row : frame.rows) {
            const Job& job = frame.batch.job(row);
            if (!job.start) continue;
            for_each_host(job.node_list, [&](std::string_view node) {
                parts.push_back({row, static_cast<std::uint32_t>(nodes_.code_of(node)), to_real(*job.start),
                                 to_real(job.run_end())});
            });
        }
    }

    std::string name_of(std::uint32_t code) const override { return nodes_[code]; }

private:
    Dictionary nodes_;
};

}  // namespace

Calendar::Period Calendar::of_day(std::int64_t day) const {
    namespace chrono = std::chrono;
    const chrono::sys_days date{chrono::days{day}};
    if (unit_ == Unit::day) return {day, day + 1};
    if (unit_ == Unit::week) {
        const std::int64_t monday = day - (chrono::weekday{date} - chrono::Monday).count();
        return {monday, monday + 7};
    }
    const chrono::year_month_day civil{date};
    const unsigned months = unit_ == Unit::year ? 12 : unit_ == Unit::quarter ? 3 : 1;
    const chrono::month month{(static_cast<unsigned>(civil.month()) - 1) / months * months + 1};
    const chrono::year_month_day first = civil.year() / month / 1;
    const auto number = [](chrono::sys_days each) { return each.time_since_epoch().count(); };
    return {number(first), number(first + chrono::months{months})};
}

Calendar::Period Calendar::at(std::int64_t time) const {
    const Period period = of_day((zone_.to_wall(time) + day_s) / day_s - 1);
    // Where clocks go back across midnight, the old date returns but the old period does not.
    return time < midnight(period.next_day) ? period : of_day(period.next_day);
}

std::string Calendar::label(Period period) const {
    if (unit_ == Unit::quarter) {
        const std::chrono::year_month_day first{std::chrono::sys_days{std::chrono::days{period.first_day}}};
        return fmt::format("{}Q{}", static_cast<int>(first.year()), static_cast<unsigned>(first.month()) / 3 + 1);
    }
    if (unit_ == Unit::year) return Zone{}.format(period.first_day * day_s, "%Y");
    return Zone{}.format(period.first_day * day_s, unit_ != Unit::month ? "%Y-%m-%d" : "%Y-%m");
}

std::string Calendar::name_of(Period period) {
    return fmt::to_string(day_bias + period.first_day);
}

std::optional<Calendar::Period> Calendar::named(std::string_view name) const {
    const Maybe day = parse_digits(name);
    return day ? std::optional{of_day(*day - day_bias)} : std::nullopt;
}

std::shared_ptr<Spread> over_periods(const Calendar& calendar, const Expr& counted_s) {
    return std::make_shared<PeriodSpread>(calendar, counted_s);
}

std::shared_ptr<Spread> at_time(const Calendar& calendar, Col column) {
    return std::make_shared<MomentSpread>(calendar, column);
}

std::shared_ptr<Spread> over_nodes() {
    return std::make_shared<NodeSpread>();
}

}  // namespace sluice
