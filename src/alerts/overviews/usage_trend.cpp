// Hours, efficiency and coverage by week or month. A job's hours are spread evenly over the time from its start to its
// end, in whole seconds that add up to what the other overviews count for it.
#include <chrono>

#include "alerts/demand.hpp"
#include "alerts/kind.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

using enum Column::Kind;

constexpr std::int64_t year_9999 = 253'370'764'800;

// The days, the weeks from Monday, or the months, of the zone's clock.
class Calendar {
public:
    struct Period {
        std::int64_t first_day;  // since 1970
        std::int64_t next_day;   // the first of the next period
    };

    Calendar(const Zone& zone, const std::string& period)
        : zone_{zone}, period_{period}, by_day_{period == "day"}, by_week_{period == "week"} {}

    Period of_day(std::int64_t day) const {
        namespace chrono = std::chrono;
        const chrono::sys_days date{chrono::days{day}};
        if (by_day_) return {day, day + 1};
        if (by_week_) {
            const std::int64_t monday = day - (chrono::weekday{date} - chrono::Monday).count();
            return {monday, monday + 7};
        }
        const chrono::year_month_day civil{date};
        const chrono::year_month_day first = civil.year() / civil.month() / 1;
        const auto number = [](chrono::sys_days each) { return each.time_since_epoch().count(); };
        return {number(first), number(first + chrono::months{1})};
    }

    Period at(std::int64_t time) const {
        const Period period = of_day((zone_.to_wall(time) + day_s) / day_s - 1);
        // Where clocks go back across midnight, the old date returns but the old period does not.
        return time < midnight(period.next_day) ? period : of_day(period.next_day);
    }

    std::int64_t midnight(std::int64_t day) const { return zone_.to_epochs(day * day_s).first; }
    std::string label(Period period) const {
        return Zone{}.format(period.first_day * day_s, period_ != "month" ? "%Y-%m-%d" : "%Y-%m");
    }

private:
    const Zone& zone_;
    std::string period_;
    bool by_day_;
    bool by_week_;
};

// When the counted seconds passed. It is longer than they are if the job was suspended.
std::optional<Window> span_of(const MeasuredJob& job) {
    const Job& record = job.record();
    if (!record.start && !record.end) return std::nullopt;
    const std::int64_t start = record.start ? *record.start : *record.end - *record.elapsed_s;
    if (start < 0 || start > year_9999) return std::nullopt;
    const std::int64_t end = std::min(record.end.value_or(0), start + max_elapsed_s);
    return Window{start + *record.elapsed_s - job.counted_s(), std::max(end, start + *record.elapsed_s)};
}

std::int64_t share_of(std::int64_t whole, std::int64_t part, std::int64_t all) {
    return part == all ? whole : static_cast<std::int64_t>(Wide{whole} * part / all);
}

constexpr std::array<std::string_view, 4> groupings{"cluster", "partition", "account", "user"};
constexpr std::array<std::string_view, 4> grouping_headers{"Cluster", "Partition", "Account", "User"};

// Its section has the keys `period` and `by` from the command line.
class UsageTrend final : public Alert {
public:
    explicit UsageTrend(const AlertSetup& setup) : Alert{setup} {
        if (!is_listed({"day", "week", "month", "all"}, period_))
            fail_usage("--trend-period must be day, week, month or all, not {}", excerpt(section().text("period")));
        for (const std::string& name : section().list("by")) {
            const auto* known = std::find(groupings.begin(), groupings.end(), lower(name));
            if (known == groupings.end())
                fail_usage("--trend-by must be one or more of {}, not {}", join(groupings, ", "), excerpt(name));
            is_grouped_by_[static_cast<std::size_t>(known - groupings.begin())] = true;
        }
        if (section().list("by").empty()) is_grouped_by_[0] = true;
        // Two clusters' partitions of one name are different hardware.
        if (is_grouped_by_[1]) is_grouped_by_[0] = true;
    }

    void add(const MeasuredJob& job, Fold& fold) const override {
        const std::array demands{ResourceUse::of(job, false), ResourceUse::of(job, true)};
        const Unmeasured reason = demands[1].reason != Unmeasured::none ? demands[1].reason : demands[0].reason;
        if (reason != Unmeasured::none) count_as_unmeasured(job, reason, fold);
        const std::optional<Window> span = is_undivided_ ? std::nullopt : span_of(job);
        if (!span) return add_part(job, demands, 0, job.counted_s(), group_of(job, "", fold));
        std::int64_t done_s = 0;
        for (auto period = calendar_.at(span->start); done_s < job.counted_s();
             period = calendar_.of_day(period.next_day)) {
            const std::int64_t until = std::min(span->end, calendar_.midnight(period.next_day));
            const std::int64_t next_s = share_of(job.counted_s(), until - span->start, span->end - span->start);
            if (next_s == done_s) continue;
            const fmt::format_int day{day_bias + period.first_day};
            add_part(job, demands, done_s, next_s, group_of(job, {day.data(), day.size()}, fold));
            done_s = next_s;
        }
    }

    void judge(const Groups& groups, Finding& finding) const override {
        Table& table = finding.table;
        table.columns = columns();
        if (!is_undivided_) finding.title += " by " + period_header();
        std::string_view series;
        std::array<Wide, 2> earlier_s{};
        bool has_partial = false;
        for (const auto& [key, group] : groups) {
            const std::string_view day = key_part(key, groupings.size());
            const std::string_view names = std::string_view{key}.substr(0, key.size() - day.size() - 1);
            if (std::exchange(series, names) != names && !table.rows.empty()) {
                table.breaks.push_back(table.rows.size());
                earlier_s = {};
            }
            std::vector<Cell>& row = table.rows.emplace_back();
            for (std::size_t i = 0; i < groupings.size(); ++i) {
                if (is_grouped_by_[i]) row.push_back(name_cell(key_part(key, i)));
            }
            has_partial |= append_period(parse_digits(day), row);
            row.push_back({group.count(jobs_)});
            for (std::size_t i = 0; i < tallies_.size(); ++i) append_tally(group, tallies_[i], earlier_s[i], row);
        }
        if (total_of(groups, jobs_left_out_) > 0)
            finding.notes.emplace_back("Only the efficiency leaves jobs out. The hours are those of all jobs.");
        if (total_of(groups, tallies_[1].bounded_jobs) > 0) finding.notes.emplace_back(upper_bound_note);
        if (has_partial) finding.notes.emplace_back("* marks a period that the window does not wholly cover.");
    }

private:
    // Gives every day's number the same width, so that the keys sort by time.
    static constexpr std::int64_t day_bias = 2'000'000;

    struct Tally {
        Sum allocated_s, measured_s, used_ms, bounded_jobs;
    };

    Tally declare_tally() { return {declare_sum(), declare_sum(), declare_sum(), declare_sum()}; }

    GroupFeed group_of(const MeasuredJob& job, std::string_view day, Fold& fold) const {
        const Job& record = job.record();
        const auto part = [&](std::size_t i, std::string_view name) { return is_grouped_by_[i] ? name : ""; };
        return fold.of_any(
            {part(0, record.cluster), part(1, record.partition), part(2, record.account), part(3, record.user), day});
    }

    // The job's counted seconds from `from_s` up to `to_s`.
    void add_part(const MeasuredJob& job, const std::array<ResourceUse, 2>& demands, std::int64_t from_s,
                  std::int64_t to_s, GroupFeed group) const {
        group.add(jobs_, 1);
        bool is_measured = true;
        for (std::size_t i = 0; i < demands.size(); ++i) {
            const ResourceUse& demand = demands[i];
            const auto used_ms = [&](std::int64_t until_s) {
                return share_of(demand.used_ms, until_s, job.counted_s());
            };
            group.add(tallies_[i].allocated_s, Wide{demand.units} * (to_s - from_s));
            group.add(tallies_[i].measured_s, Wide{demand.measured_units} * (to_s - from_s));
            group.add(tallies_[i].used_ms, used_ms(to_s) - used_ms(from_s));
            group.add(tallies_[i].bounded_jobs, demand.is_bound ? 1 : 0);
            is_measured = is_measured && (demand.units == 0 || demand.measured_units > 0);
        }
        if (!is_measured && from_s == 0) group.add(jobs_left_out_, 1);
    }

    std::string period_header() const { return period_ == "day" ? "Day" : period_ == "week" ? "Week" : "Month"; }

    std::vector<Column> columns() const {
        std::vector<Column> list;
        for (std::size_t i = 0; i < groupings.size(); ++i) {
            if (is_grouped_by_[i]) list.push_back({std::string{groupings[i]}, std::string{grouping_headers[i]}});
        }
        list.insert(list.end(), {{"period", period_header(), is_undivided_ ? hidden : text},
                                 {"period_start_epoch", "", hidden},
                                 {"period_end_epoch", "", hidden},
                                 {"period_is_partial", "", hidden},
                                 {"jobs", "Jobs", integer}});
        for (const std::string unit : {"CPU", "GPU"}) {
            list.insert(list.end(), {{lower(unit) + "_hours", unit + "-Hours", integer},
                                     {lower(unit) + "_seconds", "", hidden},
                                     {lower(unit) + "_measured_seconds", "", hidden},
                                     {lower(unit) + "_used_seconds", "", hidden},
                                     {lower(unit) + "_efficiency_pct", unit + "-Eff(%)", integer},
                                     {lower(unit) + "_coverage", unit + "-Coverage", real}});
        }
        list.push_back({"gpu_efficiency_is_upper_bound", "", hidden});
        return list;
    }

    // True if the period is partial.
    bool append_period(Maybe biased_day, std::vector<Cell>& row) const {
        if (!biased_day) {
            row.resize(row.size() + 4);
            return false;
        }
        const Calendar::Period period = calendar_.of_day(*biased_day - day_bias);
        const std::int64_t start = calendar_.midnight(period.first_day);
        const std::int64_t end = calendar_.midnight(period.next_day);
        const std::optional<Window>& window = context().window;
        const bool is_partial = window && (start < window->start || end > std::min(window->end, context().now));
        const std::string label = calendar_.label(period);
        const std::string_view mark = !window ? "" : is_partial ? "*" : " ";
        row.insert(row.end(), {{label, label + std::string{mark}}, {start}, {end}, window ? Cell{is_partial} : Cell{}});
        return is_partial;
    }

    // It is the running total that is rounded, so that the hours of a series add up to its rounded total.
    void append_tally(const Group& group, const Tally& tally, Wide& earlier_s, std::vector<Cell>& row) const {
        const Wide allocated_s = group[tally.allocated_s];
        const Wide measured_s = group[tally.measured_s];
        const std::int64_t earlier_hours = round_even(ratio(earlier_s, hour_s));
        earlier_s += allocated_s;
        const std::int64_t pct = round_even(ratio(group[tally.used_ms], 10 * measured_s));
        const bool is_bound = group[tally.bounded_jobs] > 0;
        row.insert(row.end(),
                   {{round_even(ratio(earlier_s, hour_s)) - earlier_hours},
                    {saturated(allocated_s)},
                    {saturated(measured_s)},
                    {saturated(group[tally.used_ms] / 1000)},
                    measured_s > 0 ? Cell{pct, fmt::format("{}{}", is_bound ? "<=" : "", pct)} : Cell{},
                    allocated_s > 0 ? Cell{round_to(std::min(1.0, ratio(measured_s, allocated_s)), 2)} : Cell{}});
        if (&tally == &tallies_[1]) row.push_back({is_bound});
    }

    std::string period_ = lower(section().has("period") ? section().text("period") : "month");
    Calendar calendar_{context().zone, period_};
    bool is_undivided_ = period_ == "all";
    std::array<bool, groupings.size()> is_grouped_by_{};
    Sum jobs_ = declare_sum();
    Sum jobs_left_out_ = declare_sum();
    std::array<Tally, 2> tallies_{declare_tally(), declare_tally()};  // of cores and of GPUs
};

}  // namespace

AlertKind usage_trend() {
    return {.flag = "usage-trend",
            .help = "Hours, efficiency and coverage by week or month",
            .title = "Usage Trend",
            .needs = "a Jobstats summary in AdminComment, --telemetry, or a dump with steps",
            .columns = {{Field::start, Field::end}},
            .is_from_jds = false,
            .make = make_alert<UsageTrend>};
}

}  // namespace sluice
