// `sluice top`: sums by any keys, clipped to the window. Its section has `by`, `columns`, `sort`, `reverse`, `rows`
// and `is_for_people`.
#include "alerts/commands/top_question.hpp"
#include "alerts/commands/top_table.hpp"
#include "alerts/kind.hpp"

namespace sluice {
namespace {

using Needs = UsageColumn::Needs;

class TopCommand final : public Alert {
public:
    explicit TopCommand(const AlertSetup& setup) : Alert{setup, TopQuestion{setup.section}.key} {
        where(that("it ran in the window", run_.seconds() > 0));
        if (needs_ & Needs::prices) choose_prices();
        if (needs_ & Needs::gpu_use) count_unmeasured(col::gpus > 0 && col::gpu_reason);
        if (needs_ & Needs::cpu_use)
            branch([&] {
                where(that("it has no GPUs that count", needs_ & Needs::gpu_use ? col::gpus == 0 : Expr{1}));
                count_unmeasured(col::cpu_reason);
            });
        all_ = declare_time();
        add_up(!is_known(col::gpus) || !is_known(col::cores), [&](const ClippedTime& run) {
            uncounted_ = {sum(!is_known(col::cores) && run.seconds() > 0),
                          sum(!is_known(col::gpus) && run.seconds() > 0)};
        });
        for (PriceClass& each : price_classes_) {
            branch([&] {
                where(that("it has these prices", each.holds));
                each.sums = declare_time();
            });
        }
        if (needs_ & Needs::waits) declare_waits();
        if (needs_ & Needs::energy) declare_energy();
    }

    std::vector<std::vector<Field>> needed_fields() const override {
        std::vector<std::vector<Field>> fields;
        for (const TopKey* key : question_.by) {
            if (key->field != Field::unused) fields.push_back({key->field});
        }
        if (question_.period) fields.push_back({Field::start, Field::end});
        return fields;
    }

    void account_for_left_out(const UnmeasuredCounts& counts, std::string_view /*needs*/,
                              Finding& finding) const override {
        finding.unmeasured = counts;
        if (counts.total() == 0) return;
        finding.notes.push_back(fmt::format("The hours of all jobs count, but {} no measure of use ({}).",
                                            counts.total() == 1 ? "1 has" : fmt::format("{} have", counts.total()),
                                            counts.describe()));
    }

    GroupList finalists(const GroupList& groups) const override { return waits_ ? groups : GroupList{}; }

    void judge(const GroupList& groups, Finding& finding) const override {
        Table& table = finding.table;
        JobUsage total;
        for (const Group& group : groups) {
            const JobUsage usage = usage_of(group);
            if (usage.jobs == 0 && usage.waits_s.empty()) continue;
            total.add(usage);
            append_cells(usage, table.rows.emplace_back(key_cells(group)));
        }
        // A job counts in each period in which it ran, but only once in all.
        if (first_parts_) total.jobs = saturated(total_of(groups, *first_parts_));
        finding.has_gpu_peaks = all_.peak_jobs && total_of(groups, *all_.peak_jobs) > 0;
        table.columns = top_columns(question_, context().rates.currency);
        table.total.resize(question_.by.size(), {{}, " "});
        table.total.front().shown = "Total";
        append_cells(total, table.total);
        table.bar_key = top_bar_key(question_, table);
        sort_top_rows(question_, section().flag("reverse"), table.rows);
        const std::size_t usual_rows = section().flag("is_for_people") && !question_.period ? 20 : 0;
        if (const auto most = section().has("rows") ? count_of_key("rows") : usual_rows;
            most > 0 && most < table.rows.size()) {
            finding.notes.push_back(fmt::format("These are {} of {} rows, and -n 0 gives all. The total is of all.",
                                                most, table.rows.size()));
            table.rows.resize(most);
        }
        add_top_notes(question_, total, context().rates, !price_classes_.empty(), finding.notes);
        finding.why_empty = "no job ran in the window";
    }

private:
    struct TimeSums {
        Sum jobs;
        std::optional<Sum> bounded_jobs;
        std::optional<Sum> peak_jobs;  // also those whose peak is not trusted
        // Of cores, GPUs and KiB of memory. `used` is in milliseconds for the first two, and in seconds for memory.
        std::array<std::optional<Sum>, 3> held_s, measured_s, used;
    };
    // The jobs that one section prices alike.
    struct PriceClass {
        Expr holds;
        Prices prices;
        std::string partition;
        TimeSums sums = {};
    };

    // `declare` gets the part of each job that counts under its key.
    void add_up(const Expr& condition, const std::function<void(const ClippedTime&)>& declare) {
        if (condition.constant() == 1 && !question_.period) return declare(run_);
        branch([&] {
            if (condition.constant() != 1) where(that("it counts in these sums", condition));
            if (question_.period) spread(over_periods(calendar_, col::elapsed_s), question_.key);
            declare(question_.period ? run_.in_part() : run_);
        });
    }

    TimeSums declare_time() {
        TimeSums sums;
        const Expr kib = rounded_down(col::memory_bytes / 1024);
        add_up(1, [&](const ClippedTime& run) {
            sums.jobs = sum(question_.period ? run.seconds() > 0 : 1);
            if (question_.period && !first_parts_)
                first_parts_ = sum(run.seconds() > 0 && run.from_s() == run_.from_s());
            sums.held_s = {sum(col::cores * run.seconds()), sum(col::gpus * run.seconds())};
            if (needs_ & Needs::gpu_use)
                sums.peak_jobs = sum(gpu().is_bound && !col::is_still_open && run.seconds() > 0);
            if (needs_ & Needs::memory) sums.held_s[2] = sum(kib * run.seconds());
        });
        const Expr has_ended = !col::is_still_open;
        const auto declare_use = [&](std::size_t i, const ResourceUse& use, const ClippedTime& run) {
            sums.measured_s[i] = sum(use.measured_units * run.seconds());
            sums.used[i] = sum(run.share(use.whole_used_ms));
        };
        if (needs_ & Needs::cpu_use) add_up(has_ended, [&](const ClippedTime& run) { declare_use(0, cpu(), run); });
        if (needs_ & Needs::gpu_use) {
            add_up(col::gpus > 0 && has_ended && is_trusted(gpu()), [&](const ClippedTime& run) {
                declare_use(1, gpu(), run);
                sums.bounded_jobs = sum(gpu().is_bound && run.seconds() > 0);
            });
        }
        if (needs_ & Needs::memory) {
            add_up(has_ended && !ran_out_of_memory() && !col::memory_reason, [&](const ClippedTime& run) {
                sums.measured_s[2] = sum(kib * run.seconds());
                sums.used[2] = sum(lesser(rounded_down(col::memory_used_bytes / 1024), kib) * run.seconds());
            });
        }
        return sums;
    }

    // A job has the prices of the first section that covers its cluster and has any for its partition.
    void choose_prices() {
        Expr is_priced = 0;
        for (const Section& priced : context().rates.prices) {
            const Prices prices{priced};
            const Expr in_cluster = priced.has("cluster") ? is_named(col::cluster, priced.text("cluster")) : 1;
            const std::vector<std::string> listed = priced.list("partitions");
            const Expr is_covered = listed.empty() || is_listed(listed, "*")
                                        ? in_cluster
                                        : in_cluster && is_in(col::partition, {listed.begin(), listed.end()});
            for (const std::string& partition : prices.partitions()) {
                const Expr is_there = partition == "*" ? is_covered : is_covered && is_named(col::partition, partition);
                price_classes_.push_back({is_there && !is_priced, prices, partition});
                is_priced = is_priced || is_there;
            }
            if (priced.has("gb_hour_prices")) needs_ |= Needs::memory;
        }
    }

    void declare_waits() {
        branch([&] {
            const auto& window = context().window;
            where(that("it started in the window", has_wait() && col::start >= to_real(window ? window->start : 0)));
            if (question_.period) spread(at_time(calendar_, col::start), question_.key);
            waits_ = samples(wait_s());
        });
    }

    // Slurm's figure may or may not take in the GPUs, so the two are not added. The greater is a safe lower bound.
    void declare_energy() {
        for (const bool has_nodes : {false, true}) {
            add_up(has_nodes ? is_known(col::node_joules) : !is_known(col::node_joules), [&](const ClippedTime& run) {
                const auto own = [](const MeasuredJob& job, double from_s, double to_s) {
                    return job.share_of_nodes(from_s, to_s);
                };
                const Expr share = has_nodes ? of_record(own, run.from_s(), run.to_s()) : -1;
                const Expr millijoules =
                    greater(rounded(1000 * col::node_joules * share), run.share(1000 * col::gpu_energy_joules));
                energy_.push_back({sum(millijoules),
                                   sum((share >= 0 || is_known(col::gpu_energy_joules)) * col::cores * run.seconds())});
            });
        }
    }

    static JobUsage time_of(const Group& group, const TimeSums& sums) {
        const auto value = [&](const std::optional<Sum>& each) { return each ? group[*each] : 0; };
        JobUsage usage;
        usage.jobs = group.count(sums.jobs);
        usage.bounded_jobs = saturated(value(sums.bounded_jobs));
        for (std::size_t i = 0; i < usage.time.size(); ++i)
            usage.time[i] = {value(sums.held_s[i]), value(sums.measured_s[i]),
                             value(sums.used[i]) * (i == 2 ? 1000 : 1)};
        return usage;
    }

    JobUsage usage_of(const Group& group) const {
        JobUsage usage = time_of(group, all_);
        for (std::size_t i = 0; i < uncounted_.size(); ++i) usage.time[i].uncounted_jobs = group.count(uncounted_[i]);
        if (waits_) usage.waits_s = group[*waits_];
        for (const auto& [millijoules, metered_s] : energy_) {
            usage.millijoules += group[millijoules];
            usage.metered_s += group[metered_s];
        }
        for (const PriceClass& each : price_classes_) {
            const JobUsage part = time_of(group, each.sums);
            if (part.jobs == 0) continue;
            JobUsage money;
            money.cost = each.prices.cost_of(part.held_hours(), each.partition);
            if (std::ranges::any_of(part.time, [](const JobUsage::Time& time) { return time.measured_s > 0; }))
                money.unused_cost = each.prices.cost_of(part.unused_hours(), each.partition);
            usage.add(money);
        }
        return usage;
    }

    std::vector<Cell> key_cells(const Group& group) const {
        std::vector<Cell> cells;
        std::size_t part = 0;
        for (const TopKey* key : question_.by) {
            if (key->column) {
                cells.push_back(name_cell(group.key(part++)));
            } else {
                const auto period = calendar_.named(group.key(question_.key.size()));
                cells.push_back(period ? Cell{calendar_.label(*period)} : Cell{});
            }
        }
        return cells;
    }

    void append_cells(const JobUsage& usage, std::vector<Cell>& row) const {
        for (const UsageColumn* column : question_.columns) row.push_back(column->cell_of(usage, context().rates));
    }

    TopQuestion question_{section()};
    int needs_ = question_.needs();
    ClippedTime run_{context().window};
    Calendar calendar_{context().zone, question_.period ? question_.period->unit : Calendar::Unit::day};
    TimeSums all_;
    std::array<Sum, 2> uncounted_;
    std::optional<Sum> first_parts_;
    std::vector<PriceClass> price_classes_;
    std::optional<Samples> waits_;
    std::vector<std::pair<Sum, Sum>> energy_;  // millijoules, and the core-seconds that they are of
};

}  // namespace

AlertKind top_command() {
    return {.flag = "top",
            .help = "Sums by any keys",
            .title = "Usage",
            .options = {{"by", Option::Type::list, "user"}},
            .make = make_alert<TopCommand>};
}

}  // namespace sluice
