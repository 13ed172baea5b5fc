// Hours, efficiency and coverage by week or month. A job's hours are spread evenly over the time from its start to its
// end, in whole seconds that add up to what the other overviews count for it.
#include "alerts/kind.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

using enum Column::Kind;

struct Grouping {
    Col column;
    std::string_view header;
};

constexpr std::array<Grouping, 4> all_groupings{
    {{col::cluster, "Cluster"}, {col::partition, "Partition"}, {col::account, "Account"}, {col::user, "User"}}};

std::vector<Grouping> groupings_of(const Section& section) {
    std::set<std::string> asked;
    for (const std::string& name : section.list("by")) {
        if (!is_listed({"cluster", "partition", "account", "user"}, lower(name)))
            fail_usage("--trend-by must be one or more of cluster, partition, account, user, not {}", excerpt(name));
        asked.insert(lower(name));
    }
    // Two clusters' partitions of one name are different hardware.
    if (asked.empty() || asked.contains("partition")) asked.insert("cluster");
    std::vector<Grouping> chosen;
    std::copy_if(all_groupings.begin(), all_groupings.end(), std::back_inserter(chosen),
                 [&](const Grouping& each) { return asked.contains(lower(each.header)); });
    return chosen;
}

std::vector<Col> key_of(const Section& section) {
    std::vector<Col> key;
    for (const Grouping& grouping : groupings_of(section)) key.push_back(grouping.column);
    return key;
}

// Its section has the keys `period` and `by` from the command line.
class UsageTrend final : public Alert {
public:
    explicit UsageTrend(const AlertSetup& setup) : Alert{setup, key_of(setup.section)} {
        if (!is_listed({"day", "week", "month", "all"}, period_))
            fail_usage("--trend-period must be day, week, month or all, not {}", excerpt(section().text("period")));
        const std::array uses{terms().final_use_of(Resource::cpu), terms().final_use_of(Resource::gpu)};
        count_unmeasured(when(uses[1].reason, uses[1].reason, uses[0].reason));
        if (!is_undivided_) spread(over_periods(calendar_, counted_s()), options().key);
        const Expr from_s = is_undivided_ ? 0 : part_from();
        const Expr to_s = is_undivided_ ? counted_s() : part_to();
        jobs_ = sum(1);
        jobs_left_out_ = sum(uses[0].reason || uses[1].reason);
        for (const ResourceUse& use : uses) {
            const Expr used_ms = share_of(use.used_ms, to_s, counted_s()) - share_of(use.used_ms, from_s, counted_s());
            tallies_.push_back({sum(use.units * (to_s - from_s)), sum(use.measured_units * (to_s - from_s)),
                                sum(used_ms), sum(use.is_bound)});
        }
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        Table& table = finding.table;
        table.columns = columns();
        if (!is_undivided_) finding.title += " by " + period_header();
        std::string_view series;
        std::array<Wide, 2> earlier_s{};
        bool has_partial = false;
        for (const Group& group : groups) {
            const std::string_view day = is_undivided_ ? "" : group.key(groupings_.size());
            const std::string_view name = std::string_view{group.key()}.substr(0, group.key().size() - day.size());
            if (std::exchange(series, name) != name && !table.rows.empty()) {
                table.breaks.push_back(table.rows.size());
                earlier_s = {};
            }
            std::vector<Cell>& row = table.rows.emplace_back();
            row.reserve(table.columns.size());
            for (std::size_t i = 0; i < groupings_.size(); ++i) row.push_back(name_cell(group.key(i)));
            has_partial |= append_period(calendar_.named(day), row);
            row.push_back({group.count(jobs_)});
            for (std::size_t i = 0; i < tallies_.size(); ++i) append_tally(group, tallies_[i], earlier_s[i], row);
        }
        if (total_of(groups, jobs_left_out_) > 0)
            finding.notes.emplace_back("Only the efficiency leaves jobs out. The hours are those of all jobs.");
        if (total_of(groups, tallies_[1].bounded_jobs) > 0) finding.notes.emplace_back(upper_bound_note);
        if (has_partial) finding.notes.emplace_back("* marks a period that the window does not wholly cover.");
    }

private:
    struct Tally {
        Sum allocated_s, measured_s, used_ms, bounded_jobs;
    };

    std::string period_header() const { return period_ == "day" ? "Day" : period_ == "week" ? "Week" : "Month"; }

    std::vector<Column> columns() const {
        std::vector<Column> list;
        list.reserve(groupings_.size());
        for (const Grouping& each : groupings_) list.push_back({lower(each.header), std::string{each.header}});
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
    bool append_period(std::optional<Calendar::Period> period, std::vector<Cell>& row) const {
        if (!period) {
            row.resize(row.size() + 4);
            return false;
        }
        const std::int64_t start = calendar_.midnight(period->first_day);
        const std::int64_t end = calendar_.midnight(period->next_day);
        const std::optional<Window>& window = context().window;
        const bool is_partial = window && (start < window->start || end > std::min(window->end, context().now));
        const std::string label = calendar_.label(*period);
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
    Calendar calendar_{context().zone, period_ == "day"    ? Calendar::Unit::day
                                       : period_ == "week" ? Calendar::Unit::week
                                                           : Calendar::Unit::month};
    bool is_undivided_ = period_ == "all";
    std::vector<Grouping> groupings_ = groupings_of(section());
    Sum jobs_, jobs_left_out_;
    std::vector<Tally> tallies_;  // of cores and of GPUs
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
